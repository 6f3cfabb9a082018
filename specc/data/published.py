"""Published data sets, which specc may not ship: fetched by commit, and checked against a stored checksum."""

import os
import shutil
import tomllib
from contextlib import ExitStack
from importlib.resources import files
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pooch

from specc.errors import Span, SpeccError
from specc.files import explained, replacing
from specc.words import did_you_mean

_HOST = "https://raw.githubusercontent.com"


def data_sets() -> dict[str, dict[str, Any]]:
    return tomllib.loads(files(__package__).joinpath("published.toml").read_text("utf-8"))


def get_data(name: str, folder: Path, mirror: Path | None = None) -> list[Path]:
    """Put all of a data set's files in `folder`, or none. `mirror` is a folder laid out the same way."""
    known = data_sets()
    if name not in known:
        raise SpeccError(f"There is no data set '{name}'.{did_you_mean(name, known)} 'specc data list' shows them.")
    entry = known[name]
    host = os.environ.get("SPECC_DATA_URL", _HOST).rstrip("/")
    with ExitStack() as fetched:
        for file, checksum in entry["files"].items():
            target = folder / file
            if _already_there(target, checksum):
                continue
            scratch = fetched.enter_context(replacing(target))
            if mirror is None:
                path = "/".join((entry["repository"], entry["commit"], entry["folder"], target.name))
                _download(f"{host}/{quote(path)}", checksum, scratch)
            elif _is_original(mirror / file, checksum):
                shutil.copyfile(mirror / file, scratch)
            else:
                raise SpeccError("is not the published file: its checksum differs", Span(str(mirror / file)))
    return [folder / file for file in entry["files"]]


def _already_there(target: Path, checksum: str) -> bool:
    if os.path.lexists(target) and not _is_original(target, checksum):
        raise SpeccError("differs from the published file, and is not overwritten. Move it away.", Span(str(target)))
    return target.exists()


def _is_original(path: Path, checksum: str) -> bool:
    with explained(path, "read"):
        return bool(pooch.file_hash(str(path)) == checksum)


def _download(url: str, checksum: str, target: Path) -> None:
    pooch.get_logger().setLevel("WARNING")
    try:
        pooch.retrieve(url, f"sha256:{checksum}", target.name, target.parent)
    except (OSError, ValueError) as problem:
        advice = "Without a connection, give --mirror a folder that holds the file."
        raise SpeccError(f"could not be fetched: {problem}\n{advice}", Span(url)) from None
