"""The choices that lowering makes for a program that people read, where they differ from those for speed."""

from specc.lower.readable.defs import with_calls
from specc.lower.readable.densities import ReadableDensities
from specc.lower.readable.functions import Functions, functions_in
from specc.lower.readable.inputs import ReadableHoist
from specc.lower.readable.outcomes import add_outcomes
from specc.lower.readable.priors import ReadableParameters
from specc.lower.readable.row_loops import add_row_loop
