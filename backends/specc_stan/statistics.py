"""What Stan's sampler records with each draw: by ArviZ's name, Stan's name and the type."""

STATISTICS: dict[str, tuple[str, type]] = {
    "lp": ("lp__", float),
    "acceptance_rate": ("accept_stat__", float),
    "step_size": ("stepsize__", float),
    "tree_depth": ("treedepth__", int),
    "n_steps": ("n_leapfrog__", int),
    "diverging": ("divergent__", bool),
    "energy": ("energy__", float),
}
