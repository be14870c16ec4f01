// Written with loops.
data {
  int N, J;
  array[N] int county;
  vector[N] basement, y;
}
parameters {
  real mu, b;
  real<lower=0> sd_a, sigma;
  vector[J] a;
}
model {
  mu ~ normal(0, 10);
  b ~ normal(0, 10);
  sd_a ~ normal(0, 1);
  sigma ~ normal(0, 1);
  for (j in 1:J) a[j] ~ normal(mu, sd_a);
  for (n in 1:N) y[n] ~ normal(a[county[n]] + b * basement[n], sigma);
}
