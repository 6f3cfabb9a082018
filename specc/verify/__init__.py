"""Holding each backend's emitted code to the reference: density, gradient, support and posterior."""

from specc.verify.logp import log_density
from specc.verify.verdicts import verify, verify_installed
