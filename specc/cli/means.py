"""Marginal means."""
