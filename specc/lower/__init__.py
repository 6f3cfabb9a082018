"""From a model to a program that a backend has only to spell, and the tools that the passes share."""

from specc.lower.draft import ROWS, Draft, Plan
from specc.lower.formulas.draws import can_draw
from specc.lower.formulas.points import distinct_points, lone_arm, shares_points
from specc.lower.margins import is_always_valid
from specc.lower.naming import name_for
from specc.lower.noncentre import open_choices, scale_of, standardised
from specc.lower.order import dims_in, expressions, made_by
from specc.lower.pipeline import Passes, lower
from specc.lower.rows import at, cells_where, count_distinct, distinct_rows, row_data
