"""The language's functions as branch-free arithmetic on lanes, each with its derivative."""

from specc_native.maths.catalogue import SPECIALS, Special
from specc_native.maths.log_product import LogProduct
