"""What an outcome is on average: its mean, and the probability of each of its labels."""
