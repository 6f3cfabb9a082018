// Are object relatives read more slowly? Subjects and items have correlated intercepts and slopes.
data {
  int<lower=1> N;
  int<lower=1> N_subject;
  int<lower=1> N_item;
  array[N] int<lower=1, upper=N_subject> subject;
  array[N] int<lower=1, upper=N_item> item;
  vector[N] clause;  // -0.5 for a subject relative, 0.5 for an object relative
  vector<lower=0>[N] rt;
}
parameters {
  vector[2] beta;  // intercept, slope
  real<lower=0> sigma;
  vector<lower=0>[2] sd_subject;
  cholesky_factor_corr[2] L_subject;
  matrix[2, N_subject] z_subject;
  vector<lower=0>[2] sd_item;
  cholesky_factor_corr[2] L_item;
  matrix[2, N_item] z_item;
}
transformed parameters {
  // Non-centred varying effects
  matrix[N_subject, 2] u = (diag_pre_multiply(sd_subject, L_subject) * z_subject)';
  matrix[N_item, 2] w = (diag_pre_multiply(sd_item, L_item) * z_item)';
}
model {
  vector[N] mu = beta[1] + u[subject, 1] + w[item, 1] + (beta[2] + u[subject, 2] + w[item, 2]) .* clause;
  beta[1] ~ normal(6, 1);
  beta[2] ~ normal(0, 0.5);
  sigma ~ normal(0, 1);
  sd_subject ~ normal(0, 0.5);
  L_subject ~ lkj_corr_cholesky(2);
  to_vector(z_subject) ~ std_normal();
  sd_item ~ normal(0, 0.5);
  L_item ~ lkj_corr_cholesky(2);
  to_vector(z_item) ~ std_normal();
  rt ~ lognormal(mu, sigma);
}
generated quantities {
  matrix[2, 2] R_subject = multiply_lower_tri_self_transpose(L_subject);
  matrix[2, 2] R_item = multiply_lower_tri_self_transpose(L_item);
  real effect_ms = exp(beta[1] + beta[2] / 2) - exp(beta[1] - beta[2] / 2);
  vector[N] log_lik;
  vector[N] rt_rep;
  for (n in 1:N) {
    row_vector[2] b = beta' + u[subject[n]] + w[item[n]];
    real mu = b[1] + b[2] * clause[n];
    log_lik[n] = lognormal_lpdf(rt[n] | mu, sigma);
    rt_rep[n] = lognormal_rng(mu, sigma);
  }
}
