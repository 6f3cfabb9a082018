"""The reference's own density, tails and sampler for each distribution, on plain arrays."""
