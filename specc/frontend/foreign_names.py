"""Functions and distributions of R, brms, Stan, PyMC and JAGS, and how a spec says the same.

A name is listed if it has a recipe, or if it looks like a typo of one of ours and means something else.
"""

from typing import NamedTuple

from specc.words import bare_letters


class Recipe(NamedTuple):
    code: str  # `trial` stands for the user's table
    note: str = ""

    def advice(self, table: str) -> str:
        written = f"Write '{self.code.replace('trial', table)}'." if self.code else ""
        return " ".join(filter(None, [written, self.note]))


# Only another name: the arguments are ours, in our order.
_RENAMED = {
    "logistic": "inv_logit plogis sigmoid expit ilogit",
    "logit": "qlogis",
    "Phi": "pnorm Phi_approx invprobit ndtr",
    "probit": "qnorm inv_Phi ndtri",
    "log": "ln",
    "softplus": "log1p_exp log1pexp",
    "lgamma": "gammaln loggam",
    "abs": "fabs",
    "sd": "std stdev",
    "mean": "avg average",
    "minimum": "pmin fmin",
    "maximum": "pmax fmax",
    "size": "length len nrow nlevels",
    "missing": "is_na is_nan isnull",
    "Normal": "Gaussian",
    "Wiener": "DDM",
    "Wald": "InverseGaussian",
    "MvNormal": "MultivariateNormal",
    "InverseGamma": "inv_gamma",
    "Laplace": "double_exponential",
    "LKJ": "lkj_corr LKJCorr",
    "NegativeBinomial": "neg_binomial_2",
    "Bernoulli": "dbern",
    "Beta": "dbeta",
    "Categorical": "dcat",
    "Dirichlet": "ddirch ddirich",
    "Exponential": "dexp",
    "Gamma": "dgamma",
    "Poisson": "dpois",
    "Uniform": "dunif",
}

_PRECISION = "It takes the sd, where JAGS takes a precision: sigma is 1 / sqrt(precision)."
_ZEROS, _EXTRA_ZEROS = "Here p is the share of zeros.", "Here p is the share of extra zeros."
_A_TERM = "is a term of a regression: 'regression mu ="
_RECIPES = {
    "scale zscore standardize standardise": Recipe(
        "(x - mean(x, trial)) / sd(x, trial)", "Only a regression's formula has scale(x)."
    ),
    "center centre": Recipe("x - mean(x, trial)", "Only a regression's formula has center(x)."),
    "var variance": Recipe("sd(x, trial) ^ 2"),
    "diff": Recipe("x - lag(x, trial)", "It is missing in the first row."),
    "prod": Recipe("exp(sum(log(x), trial))", "This needs positive values."),
    "cumprod": Recipe("exp(cumsum(log(x), trial))", "This needs positive values."),
    "dot dot_product inprod matmul": Recipe("sum(X * b, coef)", "Here 'coef' is the dimension that the two share."),
    "smooth spline s bs ns t2 te": Recipe("", f"A spline {_A_TERM} smooth(x) {{ … }}'."),
    "monotonic mo": Recipe("", f"A monotonic effect {_A_TERM} monotonic(f) {{ … }}'."),
    "treatment sum_coded orthonormal": Recipe("", f"A factor's coding {_A_TERM} treatment(f) {{ … }}'."),
    "poly": Recipe("b1 * x + b2 * x ^ 2", "Unlike R's, these terms are not orthogonal."),
    "ifelse switch": Recipe("if x > 0 then x else y"),
    "pow power": Recipe("x ^ y"),
    "square sqr": Recipe("x ^ 2"),
    "step": Recipe("x >= 0"),
    "equals": Recipe("x == y"),
    "clip clamp": Recipe("minimum(maximum(x, low), high)"),
    "round": Recipe("floor(x + 0.5)", "Halves go up."),
    "ceil ceiling": Recipe("-floor(-x)"),
    "mod fmod": Recipe("x - y * floor(x / y)", "The result has the sign of y."),
    "log2": Recipe("log(x) / log(2)"),
    "log1m": Recipe("log1p(-x)"),
    "exp2": Recipe("2 ^ x"),
    "tan": Recipe("sin(x) / cos(x)"),
    "sinh": Recipe("(exp(x) - exp(-x)) / 2"),
    "cosh": Recipe("(exp(x) + exp(-x)) / 2"),
    "atanh arctanh": Recipe("logit((x + 1) / 2) / 2"),
    "erf": Recipe("2 * Phi(sqrt(2) * x) - 1"),
    "lbeta betaln": Recipe("lgamma(x) + lgamma(y) - lgamma(x + y)"),
    "tgamma": Recipe("exp(lgamma(x))", "This needs positive values."),
    "pexp": Recipe("exp(logcdf(Exponential(rate), x))"),
    "normal_lpdf": Recipe("logpdf(Normal(mu, sigma), x)"),
    "ZeroSumNormal sum_to_zero_vector": Recipe(
        "b - mean(b, coef)", "With b[coef] ~ Normal(0, sigma), these effects sum to zero."
    ),
    "N": Recipe("Normal(mu, sigma)", "It takes the sd, not the variance."),
    "std_normal": Recipe("Normal(0, 1)"),
    "TruncatedNormal Truncated": Recipe("Normal(mu, sigma) in [low, high]"),
    "Censored": Recipe("Normal(mu, sigma) censored [low, high]"),
    "HalfStudentT": Recipe("StudentT(df, 0, sigma) in [0, inf]"),
    "HalfFlat": Recipe("Flat() in [0, inf]"),
    "ChiSquared chi_square dchisq": Recipe("Gamma(df / 2, 0.5)"),
    "beta_proportion": Recipe("Beta(p * kappa, (1 - p) * kappa)"),
    "bernoulli_logit": Recipe("Bernoulli(logistic(mu))"),
    "binomial_logit": Recipe("Binomial(n, logistic(mu))"),
    "poisson_log": Recipe("Poisson(exp(mu))"),
    "categorical_logit": Recipe("Categorical(softmax(b, coef))", "Here 'coef' is the dimension of the options."),
    "neg_binomial": Recipe("NegativeBinomial(alpha / beta, alpha)", "It takes the mean and the shape, as in brms."),
    "exp_mod_normal": Recipe("ExGaussian(mu, sigma, 1 / rate)"),
    "shifted_lognormal": Recipe("Shifted(LogNormal(mu, sigma), ndt)"),
    "multi_normal": Recipe("MvNormal(mu, cov=S)"),
    "NormalMixture": Recipe("Mixture(p: Normal(mu, sigma), 1 - p: Normal(0, 1))"),
    "ZeroInflatedPoisson": Recipe("ZeroInflated(p, Poisson(rate))", _EXTRA_ZEROS),
    "ZeroInflatedBinomial": Recipe("ZeroInflated(q, Binomial(n, p))", "Here q is the share of extra zeros."),
    "ZeroInflatedNegativeBinomial zero_inflated_negbinomial": Recipe(
        "ZeroInflated(p, NegativeBinomial(rate, kappa))", _EXTRA_ZEROS
    ),
    "zero_inflated_beta": Recipe("ZeroInflated(p, Beta(alpha, beta))", _ZEROS),
    "zero_one_inflated_beta": Recipe("Mixture(p * (1 - q): Point(0), p * q: Point(1), 1 - p: Beta(alpha, beta))"),
    "HurdlePoisson": Recipe("Hurdle(p, Poisson(rate))", _ZEROS),
    "HurdleNegativeBinomial hurdle_negbinomial": Recipe("Hurdle(p, NegativeBinomial(rate, kappa))", _ZEROS),
    "HurdleLogNormal": Recipe("Hurdle(p, LogNormal(mu, sigma))", _ZEROS),
    "HurdleGamma": Recipe("Hurdle(p, Gamma(alpha, rate))", _ZEROS),
    "DiracDelta Delta": Recipe("Mixture(p: Point(0), 1 - p: Normal(mu, sigma))", "A Point is an arm of a Mixture."),
    "dnorm": Recipe("Normal(mu, sigma)", _PRECISION),
    "dlnorm": Recipe("LogNormal(mu, sigma)", _PRECISION),
    "dt": Recipe("StudentT(df, mu, sigma)", _PRECISION),
    "dbin dbinom": Recipe("Binomial(n, p)", "The number of trials comes first."),
    "dwiener": Recipe("Wiener(drift, boundary, bias, ndt)", "Mind the order. It describes 'rt, response'."),
    "median mad quantile percentile rank sort cummax cummin cor cov": Recipe(
        "", "specc does not have it. For data, compute it beforehand, as a column or a 'const'."
    ),
    "mi": Recipe("", "To impute a predictor, give its missing cells a parameter, as the manual's 'Coming from' shows."),
    "sinc LogitNormal LogLogistic logcmf": Recipe(""),
}

RENAMED = {bare_letters(name): ours for ours, names in _RENAMED.items() for name in names.split()}
RECIPES = {bare_letters(name): recipe for names, recipe in _RECIPES.items() for name in names.split()}
