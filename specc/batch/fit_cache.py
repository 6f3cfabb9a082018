"""Finished fits, kept in the user's cache under a hash of everything that determines them."""

import json
import pickle
import sys
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from hashlib import sha256
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
from filelock import FileLock

from specc.files import cache_folder
from specc.seeds import seed_or_new

_KEPT_SECONDS = 30 * 24 * 3600


def fingerprint(*parts: Any) -> str:
    """Of arrays, and of containers of them and of values whose `repr` is complete."""
    digest = sha256()
    for part in parts:
        if isinstance(part, np.ndarray):
            digest.update(f"{part.dtype}{part.shape}".encode() + part.tobytes())
        elif isinstance(part, dict | list | tuple):
            digest.update(fingerprint(*(part.items() if isinstance(part, dict) else part)).encode())
        else:
            digest.update(repr(part).encode() + b"\0")
    return digest.hexdigest()


@cache
def installation(package: str) -> str:
    """A package's own source, so that an edited copy is not taken for the release, and the libraries beneath it."""
    files = sorted(Path(sys.modules[package].__file__ or "").parent.rglob("*.py"))
    sources = sha256(pickle.dumps([file.read_bytes() for file in files])).hexdigest()
    return fingerprint(sources, sys.version, version("numpy"), version("scipy"))


def _folder() -> Path:
    return cache_folder() / "fits"


def forget_old() -> None:
    with suppress(OSError):
        for file in _folder().iterdir():
            if file.stat().st_mtime < time.time() - _KEPT_SECONDS:
                file.unlink()


@contextmanager
def lasting_seed(seed: int | None, identities: Sequence[str]) -> Iterator[int]:
    """Without a seed: that of the same run if it was cut short and is not running now, else a new one."""
    if seed is not None:
        yield int(seed)
        return
    seed, note = seed_or_new(None), _folder() / f"{fingerprint(*identities)}.seed"
    with ExitStack() as held:
        ours = False
        with suppress(OSError):  # a lock that is taken raises one too
            note.parent.mkdir(parents=True, exist_ok=True)
            held.enter_context(FileLock(note.with_suffix(".lock"), timeout=0))
            with suppress(FileNotFoundError, ValueError):
                seed = int(note.read_bytes())
            note.write_text(str(seed), encoding="utf-8")
            ours = True
        yield seed
        if ours:
            note.unlink(missing_ok=True)


class CachedFits:
    """A line for each finished fit of one series. A line that was cut short is passed over."""

    def __init__(self, identity: str, seed: int) -> None:
        self.file = _folder() / f"{fingerprint(identity, seed)}.jsonl"

    def read(self) -> dict[int, Any]:
        results = {}
        with suppress(OSError), self.file.open("rb") as lines:
            for line in lines:
                with suppress(ValueError, TypeError):
                    index, result = json.loads(line)
                    results[index] = result
        return results

    def add(self, index: int, result: Any) -> None:
        self.file.parent.mkdir(parents=True, exist_ok=True)
        with self.file.open("ab", buffering=0) as lines:
            lines.write(b"\n" + json.dumps([index, result]).encode())
