// Rubin's eight schools, in the non-centred form.
data {
  int<lower=1> J;
  vector[J] y;
  vector<lower=0>[J] se;
}
parameters {
  vector[J] z;
  real<lower=0> tau;
  real mu;
}
transformed parameters {
  vector[J] theta = mu + tau * z;
}
model {
  mu ~ normal(0, 5);
  tau ~ cauchy(0, 5);
  z ~ std_normal();
  y ~ normal(theta, se);
}
generated quantities {
  real variance = square(tau);
  array[J] real y_rep = normal_rng(theta, se);
  vector[J] log_lik;
  for (j in 1:J) log_lik[j] = normal_lpdf(y[j] | theta[j], se[j]);
}
