"""One stable formula for each family, used wherever a backend lacks the family or gets it wrong."""

from specc.lower.formulas.densities import DENSITIES
from specc.lower.formulas.logscale import LogScale
from specc.lower.formulas.maths import (
    LOG_ROOT_TWO_PI,
    TRUE,
    absolute,
    all_of,
    diagonal,
    equal,
    exp,
    finite,
    lgamma,
    log,
    log_choose,
    log_difference,
    log_indicator,
    log_logistic,
    logaddexp,
    maximum,
    minimum,
    position,
    renamed,
    softplus,
    sqrt,
    square,
    where,
)
from specc.lower.formulas.tails import TAILS, Tails
from specc.lower.formulas.tools import FormulaTools
