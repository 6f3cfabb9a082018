"""Ranking fits of the same observations, by leave-one-out cross-validation or by Bayes factors.

A folder called `compare` would hide the function `specc.compare` as soon as it was imported.
"""

from specc.comparison.ranking import compare
