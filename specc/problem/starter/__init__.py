"""`specc init`: a spec from a data file; with a formula a whole model, with priors for the user to review."""

from specc.problem.starter.drafting import first_spec
