"""Checking data against a model, and saying in the user's terms which cell is impossible and why."""
