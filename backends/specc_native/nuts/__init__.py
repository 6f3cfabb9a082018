"""The No-U-Turn Sampler as machine code, and the chains that run it."""
