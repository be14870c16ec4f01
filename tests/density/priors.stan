// Many kinds of prior. Compiling is slow, so the data switch each on by giving it a size.
functions {
  real wide_lpdf(real x, real s) { return normal_lpdf(x | 0, 2 * s); }
  real by_hand_lpdf(real x) { return -abs(x); }
  void standard_lp(vector x) { x ~ std_normal(); }
}
data {
  int N;
  vector[N] y;
  int half, truncated, normalised, moving, undeclared, undefined, flat, improper, ordering, unequal;
  int simplexes, units, correlations, covariances, plane, chain, circle, logged, jeffreys, mixed;
  int custom, twice, nested, above_data, checked, missing, vectors;
}
parameters {
  real mu;
  real<lower=0> tau;
  vector<lower=0>[half] a;
  vector<lower=0>[truncated] b;
  vector<lower=0>[normalised] c;
  vector<lower=0>[moving] d;
  vector[undeclared] e;
  vector[undefined] f;
  vector<lower=-1, upper=3>[flat] g;
  vector<lower=0>[improper] h;
  array[ordering] positive_ordered[3] cuts;
  array[unequal] ordered[2] pair;
  array[simplexes] simplex[4] bare, weights;
  array[units] unit_vector[3] direction;
  array[correlations] cholesky_factor_corr[3] bare_root, root;
  array[correlations] corr_matrix[3] bare_correlation, correlation;
  array[covariances] cov_matrix[2] covariance;
  array[plane] sum_to_zero_vector[4] contrasts;
  vector[chain] x;
  vector[circle] ring;
  vector<lower=0>[logged] s;
  vector<lower=0>[jeffreys] j;
  vector[mixed] spike;
  vector[custom] u, v, z;
  vector[twice] w;
  vector<lower=0, upper=1>[nested] outer;
  vector<lower=0, upper=outer>[nested] inner;
  vector<lower=max(y)>[above_data] top;
  vector[checked] k;
  vector[missing] y_missing;
  array[vectors] vector[2] path;
}
transformed parameters {
  vector<lower=-50>[checked] bounded = k;
  real lprior = 0;
  lprior += student_t_lpdf(tau | 3, 0, 2.5) - 1 * student_t_lccdf(0 | 3, 0, 2.5);
  lprior += normal_lpdf(c | mu, tau) - normalised * normal_lccdf(0 | mu, tau);
}
model {
  target += lprior;
  target += normal_lpdf(mu | 0, 1) + normal_lpdf(y | mu, 1);
  a ~ cauchy(0, tau);
  for (i in 1:truncated) b[i] ~ normal(mu, tau) T[0, ];
  d ~ normal(50, tau);
  for (i in 1:undeclared) e[i] ~ normal(0, 1) T[-3, ];
  for (i in 1:undefined) f[i] ~ normal(0, mu);
  for (i in 1:ordering) cuts[i] ~ normal(0, tau);
  for (i in 1:unequal) pair[i] ~ normal([0, 1], 1);
  for (i in 1:simplexes) weights[i] ~ dirichlet([1, 2, 3, 4]);
  for (i in 1:correlations) {
    root[i] ~ lkj_corr_cholesky(1);
    correlation[i] ~ lkj_corr(2);
  }
  for (i in 1:covariances) covariance[i] ~ wishart(4, identity_matrix(2));
  for (i in 1:plane) contrasts[i] ~ normal(0, 2);
  if (chain) {
    x[1] ~ normal(mu, tau);
    x[2:] ~ normal(x[:chain - 1], tau);
  }
  for (i in 1:circle) ring[i] ~ normal(ring[i % circle + 1] / 2, 1);
  log(s) ~ normal(1, 3);
  target += -log(2 * s);
  target += -log(j);
  for (i in 1:mixed)
    target += log_mix(0.3, normal_lpdf(spike[i] | 0, 0.01), normal_lpdf(spike[i] | 0, 10));
  for (i in 1:custom) {
    u[i] ~ wide(tau);
    v[i] ~ by_hand();
  }
  standard_lp(z);
  w ~ std_normal();
  w ~ normal(1, 2);
  top ~ cauchy(0, 5);
  k ~ normal(0, 100);
  if (vectors) {
    path[1] ~ multi_normal_cholesky([mu, mu], diag_matrix([tau, 1]'));
    path[2:] ~ multi_normal(path[:vectors - 1], identity_matrix(2));
  }
  if (missing) append_row(y, y_missing) ~ normal(mu, 1);
}
generated quantities {
  real doubled = 2 * mu;
  real is_extreme = normal_rng(mu, 1) > 100;
  vector[1500] log_lik = rep_vector(mu, 1500);
}
