"""Figures of outcomes: the data alone, and beside data sets that the model simulates."""
