data {
  int N, J;
  array[N] int herd, period, animals, y;
}
parameters {
  vector[4] b;
  real<lower=0> sd_herd;
  vector[J] z;
}
model {
  b ~ normal(0, 3);
  sd_herd ~ normal(0, 1);
  z ~ std_normal();
  y ~ binomial_logit(animals, b[period] + sd_herd * z[herd]);
}
