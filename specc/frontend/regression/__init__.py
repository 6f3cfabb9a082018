"""`regression`: shorthand that is written out as the core statements which a person would have typed.

The front end analyses those statements and `specc expand` prints them, so the two cannot differ.
"""

from specc.frontend.regression.expansion import Expander
from specc.frontend.regression.levels import UndeclaredLevels
from specc.frontend.regression.predictors import FORMULA_FUNCTIONS
from specc.frontend.regression.priors import PRIOR_CLASSES
from specc.frontend.regression.reading import LoneFormula, PredictorUse, read_formula
from specc.frontend.regression.records import DesignMatrix, Effect, Regression
from specc.frontend.regression.text import expanded_text
