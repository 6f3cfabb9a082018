"""`specc init --formula`: a whole spec from a data file and a formula, with priors for the user to review."""

from specc.problem.starter.drafting import formula_spec
