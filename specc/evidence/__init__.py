"""The Bayes factor of a spec over the same spec with a parameter fixed."""

from specc.evidence.nulls import null_text
from specc.evidence.weighing import bind_sweep, weigh_fit, weigh_specs
