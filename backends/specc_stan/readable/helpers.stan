  // The log of the standard normal CDF. Stan's std_normal_lcdf has only an approximate gradient.
  // Below -25, the asymptotic series of Abramowitz & Stegun (1964), 26.2.12.
  real log_Phi(real z) {
    if (z > -25) {
      return log(0.5 * erfc(-z / sqrt2()));
    }
    real q = inv_square(z);
    return -0.5 * square(z) - log(-z) - 0.5 * log(2 * pi()) + log1p(q * (-1 + q * (3 + q * (-15 + q * (105 + q * (-945 + q * 10395))))));
  }

  // As to_int, which stanli lacks.
  int whole_number(real x) {
    int n = 0;
    int bit = 1073741824;
    while (bit > 0) {
      if (abs(x) - n > bit - 0.5) {
        n += bit;
      }
      bit = bit %/% 2;
    }
    return x < 0 ? -n : n;
  }

  // As multinomial_rng, which stanli lacks.
  array[] int counts_rng(vector p, int n) {
    array[rows(p)] int counts;
    int left = n;
    for (k in 1:rows(p)) {
      real rest = sum(p[k:]);
      counts[k] = binomial_rng(left, rest > 0 ? fmin(p[k] / rest, 1) : 0);
      left -= counts[k];
    }
    return counts;
  }

  // As ordered_logistic_rng, which stanli lacks.
  int category_rng(real eta, vector cuts) {
    real impression = eta + logit(uniform_rng(0, 1));
    int category = 1;
    for (k in 1:rows(cuts)) {
      if (cuts[k] < impression) {
        category += 1;
      }
    }
    return category;
  }
