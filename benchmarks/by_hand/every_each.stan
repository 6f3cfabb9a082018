// Is the word after "each" read more slowly than the word after "every"?
data {
  int<lower=1> N;
  vector[N] logRTresid;
  vector<lower=0, upper=1>[N] is_each;
}
parameters {
  real mean_every;
  real mean_difference;
  real<lower=0> sigma;
}
model {
  mean_every ~ normal(0, 10);
  mean_difference ~ normal(0, 10);
  sigma ~ normal(0, 10);
  logRTresid ~ normal(mean_every + mean_difference * is_each, sigma);
}
generated quantities {
  real mean_each = mean_every + mean_difference;
  vector[N] log_lik;
  vector[N] logRTresid_rep;
  for (n in 1:N) {
    real mu = mean_every + mean_difference * is_each[n];
    log_lik[n] = normal_lpdf(logRTresid[n] | mu, sigma);
    logRTresid_rep[n] = normal_rng(mu, sigma);
  }
}
