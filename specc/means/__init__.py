"""Marginal means: the expected outcome when columns are set, averaged over the fitted rows."""
