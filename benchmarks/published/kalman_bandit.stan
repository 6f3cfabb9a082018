// A Kalman filter for each subject, one trial after another. Trials are sorted by subject.
data {
  int N;
  int S;
  array[N] int subject;
  array[N] int choice;
  vector[N] outcome;
}
parameters {
  vector<lower=0, upper=1>[S] keep;
  vector<lower=0, upper=100>[S] centre;
  vector<lower=0, upper=1>[S] gain;
  vector<lower=0, upper=100>[S] first;
  vector<lower=0, upper=15>[S] first_sd;
  vector<lower=0, upper=15>[S] drift_sd;
}
model {
  vector[4] m;
  vector[4] v;
  for (n in 1:N) {
    int s = subject[n];
    int c = choice[n] + 1;
    if (n == 1 || s != subject[n - 1]) {
      m = rep_vector(first[s], 4);
      v = rep_vector(square(first_sd[s]), 4);
    }
    c ~ categorical_logit(gain[s] * m);
    real k = v[c] / (v[c] + 16);
    m[c] += k * (outcome[n] - m[c]);
    v[c] *= 1 - k;
    m = keep[s] * m + (1 - keep[s]) * centre[s];
    v = square(keep[s]) * v + square(drift_sd[s]);
  }
}
