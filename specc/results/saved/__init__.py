"""A fit as an ArviZ tree, and as the netCDF file that holds it."""

from specc.results.saved.storage import read_fit, write_fit
from specc.results.saved.tree import as_tree
