"""The Bayes factor against a null."""
