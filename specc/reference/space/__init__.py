"""The reference's unconstrained coordinates: plain vectors that cover every parameter's support."""
