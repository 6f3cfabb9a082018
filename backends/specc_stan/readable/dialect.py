"""Which of Stan's own distributions a readable program uses."""

from specc.ir import Dialect, Idioms
from specc_stan.printer import FAMILIES

# Left to the program's own functions, as Stan's are off at ordinary values too: `ordered_probit` and truncation, whose
# gradients are approximate; `wiener`, good to 4e-8; and `logistic`, `von_mises` and `exp_mod_normal`, which overflow.
SPELLED = FAMILIES | {
    "Categorical": "categorical",
    "CategoricalLogit": "categorical_logit",
    "Multinomial": "multinomial",
    "OrderedLogistic": "ordered_logistic",
}
_NOT_MIXED = {"Dirichlet", "MvNormalCholesky", "LKJCholesky"}

READABLE = Dialect(
    frozenset(SPELLED),
    frozenset({"interval", "mixed_interval", "ordered", "simplex", "cholesky_corr"}),
    checks_arguments=True,
    lazy_branches=True,
    idioms=Idioms(
        mixed=frozenset(FAMILIES.keys() - _NOT_MIXED),
        unsafe_at_edge=frozenset({"Poisson", "Multinomial"}),
        row_loops=True,
    ),
)
