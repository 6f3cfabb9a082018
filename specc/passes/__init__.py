"""The optional rewrites that make a program quicker, one a file. None changes the posterior."""

from specc.passes.order import FOR_READING, FOR_SPEED
