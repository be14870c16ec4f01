// Written as brms writes, with the priors summed in a transformed parameter.
functions {
  matrix scaled_effects(matrix z, vector sds, matrix L) {
    return transpose(diag_pre_multiply(sds, L) * z);
  }
}
data {
  int N, J;
  array[N] int subject;
  vector[N] days, y;
  int prior_only;
}
parameters {
  vector[2] beta;
  real<lower=0> sigma;
  vector<lower=0>[2] sds;
  matrix[2, J] z;
  cholesky_factor_corr[2] L;
}
transformed parameters {
  matrix[J, 2] r = scaled_effects(z, sds, L);
  real lprior = 0;
  lprior += normal_lpdf(beta | [250, 0]', [100, 50]');
  lprior += normal_lpdf(sigma | 0, 50) - 1 * normal_lccdf(0 | 0, 50);
  lprior += normal_lpdf(sds | 0, 50) - 2 * normal_lccdf(0 | 0, 50);
  lprior += lkj_corr_cholesky_lpdf(L | 2);
}
model {
  if (!prior_only) {
    vector[N] mu = beta[1] + beta[2] * days;
    for (n in 1:N) mu[n] += r[subject[n], 1] + r[subject[n], 2] * days[n];
    target += normal_lpdf(y | mu, sigma);
  }
  target += lprior;
  target += std_normal_lpdf(to_vector(z));
}
generated quantities {
  real sd_0 = sds[1], sd_1 = sds[2], rho = L[2, 1];
}
