"""One stable formula for each family, used wherever a backend lacks the family or gets it wrong."""

from specc.lower.formulas.densities import DENSITIES
from specc.lower.formulas.logscale import LogScale
from specc.lower.formulas.tails import TAILS, Tails
from specc.lower.formulas.tools import FormulaTools
