"""The reference interpreter: what a model means, computed from the unoptimised IR with NumPy and SciPy.

It has formulas of its own and shares nothing with lowering, so every backend can be checked against it.
"""

from specc.reference.check.data import check_data
from specc.reference.check.faults import explain_term, explain_zero
from specc.reference.check.missing import Reach
from specc.reference.draws import DrawnOutcomes, blank_outcomes, draw_prior, require_draws, simulate_outcomes
from specc.reference.evaluate.chains import ChainRows
from specc.reference.evaluate.density import Reference, evaluate_data
from specc.reference.evaluate.distributions import draw, law_of
from specc.reference.evaluate.evaluator import Evaluator
from specc.reference.evaluate.named import DRAW, Cell, Named, combine, framed, look_up
from specc.reference.evaluate.operations import group_order, reduce_groups
from specc.reference.evaluate.recurrence import previous_rows
from specc.reference.evaluate.terms import Pointwise, Weights, per_draw, term_cells
from specc.reference.expectations.outcomes import categories, category_labels, expectation
from specc.reference.families.special import logsumexp
from specc.reference.families.timed import time_tails
from specc.reference.space.differences import FEW_STEPS, rough_slopes, slope
from specc.reference.space.unconstrained import ParameterSlice, Unconstrained
