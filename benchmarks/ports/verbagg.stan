data {
  int N, P, I;
  matrix[N, 6] X;
  array[N] int person, item, y;
}
parameters {
  vector[6] b;
  real<lower=0> sd_person, sd_item;
  vector[P] z_person;
  vector[I] z_item;
}
model {
  b ~ normal(0, 2.5);
  sd_person ~ normal(0, 2);
  sd_item ~ normal(0, 2);
  z_person ~ std_normal();
  z_item ~ std_normal();
  y ~ bernoulli_logit_glm(X, (sd_person * z_person)[person] + (sd_item * z_item)[item], b);
}
