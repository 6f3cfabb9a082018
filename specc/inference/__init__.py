"""From a problem to its posterior: planning, starts, the pilot run, warm-up and sampling, on any engine."""

from specc.inference.engines import (
    EngineChoice,
    Method,
    choose_engine,
    cores_for,
    first_that_loads,
    quickest_for,
    usable_cores,
)
from specc.inference.executable import Executable
from specc.inference.exploration import Explorer
from specc.inference.export import executable_to_export, export_folder
from specc.inference.far_tails import INEXACT, cautious_starts, far_cells
from specc.inference.fitting import explain, fit
from specc.inference.metric import dense_metric, diagonal_metric, one_thread
from specc.inference.pilot import costly_modifiers, suited_to, tuned_executable
from specc.inference.planning import plan_for
from specc.inference.sampling import checked, sample
from specc.inference.starts import find_starts
