"""A fitted model on other rows: what keeps its fitted value, what is new, and what would leak.

`predict` brings new rows, `crossval` holds some out, `compare` leaves one out, `simulate` replaces the outcomes, and
`means` sets columns.
"""

from specc.rebind.given_outcomes import OutcomeSplitter
from specc.rebind.holdout import Holdout, is_scored, observed_table, plan_holdout
from specc.rebind.leaks import carried_inputs, carried_outcomes, reads_history
from specc.rebind.new_rows import new_rows
from specc.rebind.own_outcomes import Leak, find_leaks, leaks_into_scores
from specc.rebind.rebound import Rebound
from specc.rebind.set_values import SetValueFreezer
