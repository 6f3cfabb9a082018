// Rescorla-Wagner learning in a two-armed bandit. Each subject's trials are in the order they were run.
functions {
  // Log odds of choosing the right arm on each trial, given the subject's earlier trials.
  vector choice_logits(array[] int subject, array[] int choice, array[] int reward, vector rate, vector gain) {
    vector[size(subject)] logits;
    matrix[size(rate), 2] Q = rep_matrix(0.5, size(rate), 2);
    for (n in 1:size(subject)) {
      int s = subject[n];
      int arm = choice[n] + 1;
      logits[n] = gain[s] * (Q[s, 2] - Q[s, 1]);
      Q[s, arm] += rate[s] * (reward[n] - Q[s, arm]);
    }
    return logits;
  }
}
data {
  int<lower=1> N;
  int<lower=1> N_subject;
  array[N] int<lower=1, upper=N_subject> subject;
  array[N] int<lower=0, upper=1> better;  // 0 = left, 1 = right
  array[N] int<lower=0, upper=1> choice;
  array[N] int<lower=0, upper=1> reward;
}
transformed data {
  vector[N] p_reward;
  for (n in 1:N) {
    p_reward[n] = choice[n] == better[n] ? 0.8 : 0.2;
  }
}
parameters {
  vector[2] mu;  // logit rate, log gain
  vector<lower=0>[2] tau;
  matrix[N_subject, 2] z;
}
transformed parameters {
  vector[N_subject] rate = inv_logit(mu[1] + tau[1] * z[:, 1]);
  vector[N_subject] gain = exp(mu[2] + tau[2] * z[:, 2]);
}
model {
  mu ~ normal([0, 1], 1);
  tau ~ normal(0, 0.5);
  to_vector(z) ~ std_normal();
  choice ~ bernoulli_logit(choice_logits(subject, choice, reward, rate, gain));
  reward ~ bernoulli(p_reward);  // the task itself; constant in the parameters
}
generated quantities {
  vector[N] log_lik;  // of the choices
  vector[N] log_lik_reward;
  array[N] int choice_rep;  // one step ahead, given the real history
  array[N] int reward_rep = bernoulli_rng(p_reward);
  {
    vector[N] logits = choice_logits(subject, choice, reward, rate, gain);
    choice_rep = bernoulli_logit_rng(logits);
    for (n in 1:N) {
      log_lik[n] = bernoulli_logit_lpmf(choice[n] | logits[n]);
      log_lik_reward[n] = bernoulli_lpmf(reward[n] | p_reward[n]);
    }
  }
}
