"""Marginal means: the expected outcome when columns are set, averaged over the fitted rows.

`marginal.py` has the steps. `target`, `grid`, `pairs` and `groupings` read what is asked, `scenario` builds the model
with those changes, and `averaging` computes it.
"""

from specc.means.averaged import Measured
from specc.means.estimates import MarginalMeans
from specc.means.grid import GridAxis
from specc.means.marginal import marginal_means
