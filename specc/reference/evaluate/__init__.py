"""Computing a model's expressions and its joint density, for a batch of parameter values at once."""
