"""Calls of families and wrappers to `Dist` nodes."""

from specc.frontend.distributions.families import FAMILY_NAMES, distribution, truncated
