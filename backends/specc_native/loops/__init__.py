"""From a tuned program and its data to loops over lanes that compute its density and gradient."""
