"""Scopes, dimensions and types: a spec's text to a checked `Model`, with no data."""

from specc.frontend.analysis import Spec, analyse_into, analyse_with, expand_spec, load_spec, parse_spec, restore_spec
from specc.frontend.asked import expression_name
from specc.frontend.builtins import BUILTINS
from specc.frontend.distributions import FAMILY_NAMES
from specc.frontend.expressions import ELEMENTWISE, NUMBERS
from specc.frontend.fixed import FixedValues, centre_and_spread, check_fixable
from specc.frontend.modifiers import OPTIONS
from specc.frontend.regression import (
    FORMULA_FUNCTIONS,
    PRIOR_CLASSES,
    DesignMatrix,
    Effect,
    LoneFormula,
    Regression,
    UndeclaredLevels,
    read_formula,
)
from specc.frontend.reuse import Reader, analyse_whole, links
from specc.frontend.scope import Scope
from specc.frontend.tables import TYPES
from specc.frontend.warnings import escaping_priors, find_warnings
