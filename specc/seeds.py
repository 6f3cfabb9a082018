"""Random streams that follow from a user's seed."""

import secrets
from zlib import crc32

import numpy as np


def seed_or_new(seed: int | None) -> int:
    return secrets.randbelow(2**31) if seed is None else int(seed)


def stream(seed: int, purpose: str, *index: int) -> np.random.Generator:
    """Any integer is a seed. Streams with another purpose or index are independent, whatever order they run in."""
    natural = 2 * seed if seed >= 0 else -2 * seed - 1
    return np.random.default_rng(np.random.SeedSequence(natural, spawn_key=(crc32(purpose.encode()), *index)))
