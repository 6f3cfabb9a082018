"""Commands that fit a model many times, `recover` and `crossval`, with their workers and the cache of fits."""

from specc.batch.calibration import QUANTILES, band, counts_below, p_values
from specc.batch.candidates import bind_candidates, label_of
from specc.batch.crossval import cross_validate
from specc.batch.executor import Execution
from specc.batch.recovery import LIKELIHOOD, Variable, recover
from specc.batch.replicates import plan_replicates
