// Half-ridge model: each cue's direction is known in advance, and only its strength is learned.
data {
  int<lower=1> N;  // pairs
  int<lower=1> K;  // cues
  matrix[N, K] x;
  vector<lower=-1, upper=1>[K] direction;  // -1 or 1
  array[N] int<lower=0, upper=1> choice;
}
parameters {
  real<lower=0.001, upper=10> eta;
  vector<lower=0>[K] strength;  // in units of eta
}
transformed parameters {
  vector[K] weights = eta * direction .* strength;
}
model {
  eta ~ uniform(0.001, 10);
  strength ~ std_normal();
  choice ~ bernoulli_logit(x * weights);
}
generated quantities {
  vector[N] theta;
  vector[N] log_lik;
  array[N] int choice_rep;
  {
    vector[N] logit_theta = x * weights;
    theta = inv_logit(logit_theta);
    choice_rep = bernoulli_logit_rng(logit_theta);
    for (n in 1:N) {
      log_lik[n] = bernoulli_logit_lpmf(choice[n] | logit_theta[n]);
    }
  }
}
