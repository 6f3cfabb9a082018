"""A finished fit, with its summary and diagnostics.

`saved` is imported by name, because it needs xarray, which a fit that is only printed should not wait for.
"""

from specc.results.diagnostics import diagnose
from specc.results.ess_and_rhat import ess_and_r_hat
from specc.results.posterior import Mode, Posterior, Run, Search
from specc.results.statistics import Summary, ess_and_r_hat_by_cell
from specc.results.summary import as_numbers, estimate_texts, headline, is_per_row, summarise
