"""One stable formula for each family, used wherever a backend lacks the family or gets it wrong."""

from specc.lower.formulas.densities import DENSITIES
from specc.lower.formulas.logscale import LogScale
from specc.lower.formulas.short_tails import short_tails
from specc.lower.formulas.sources import DENSITY_SOURCES, DRAW_SOURCES, snake_case
from specc.lower.formulas.tails import Tails, plain_tails
from specc.lower.formulas.tools import FormulaTools
