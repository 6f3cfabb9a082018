"""The Bayes factor of a spec over the same spec with a parameter fixed."""
