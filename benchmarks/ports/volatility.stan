data {
  int T;
  vector[T] y;
}
parameters {
  real mu;
  real<lower=0, upper=1> rho;
  real<lower=0> sigma;
  vector[T] h;
}
model {
  mu ~ normal(0, 3);
  rho ~ beta(20, 1.5);
  sigma ~ normal(0, 0.5);
  h[1] ~ normal(0, sigma / sqrt(1 - square(rho)));
  h[2:T] ~ normal(rho * h[1:T - 1], sigma);
  y ~ normal(0, exp((mu + h) / 2));
}
