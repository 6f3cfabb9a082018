"""Telling a saved fit that is whole from one that is damaged.

The file ends with a checksum of all its bytes, the seal, which HDF5 ignores. It is checked before HDF5 reads anything,
because a damaged file can make HDF5 hang or crash. A program that writes the tree anew, as ArviZ does, drops the seal.
Such a copy is checked by its contents instead, whose checksums lie in an attribute.
"""

import json
import os
from collections.abc import Iterable
from typing import BinaryIO
from zlib import crc32

import numpy as np
import xarray as xr

from specc.results.saved.record import CHECKSUMS_ATTRIBUTE, RECORD_ATTRIBUTE

_SEAL = b"\nspecc crc32 %08x\n"
_HDF5 = b"\x89HDF\r\n\x1a\n"
_BLOCK_BYTES = 2**20


class Damaged(Exception):
    """Its text says how, as part of a sentence."""


def sealed(content: bytes | memoryview) -> bytes:
    return b"".join([content, _SEAL % crc32(content)])


def check_seal(file: BinaryIO) -> bool:
    """Whether the file has a seal. Anything after the end of the HDF5 part must be the right one."""
    length = _hdf5_length(file)
    if length is None or file.seek(0, os.SEEK_END) <= length:
        return False
    file.seek(0)
    checksum = 0
    for start in range(0, length, _BLOCK_BYTES):
        checksum = crc32(file.read(min(_BLOCK_BYTES, length - start)), checksum)
    seal = _SEAL % checksum
    if file.read(len(seal) + 1) != seal:
        raise Damaged("it does not match its checksum")
    return True


def _hdf5_length(file: BinaryIO) -> int | None:
    """The "end of file address" in HDF5's superblock, whose place depends on the version in the ninth byte."""
    head = file.read(48)
    if len(head) < 48 or not head.startswith(_HDF5):
        return None
    place = 40 if head[8] == 0 else 28
    return int.from_bytes(head[place : place + 8], "little")


def content_checksums(tree: xr.DataTree) -> str:
    """The text of the attribute: a checksum for the record, and one for each group."""
    return json.dumps({part: _checksum(tree, part) for part in (RECORD_ATTRIBUTE, *tree.children)})


def check_contents(tree: xr.DataTree) -> None:
    """A group that another program has added is not read, so it does no harm."""
    stated = json.loads(tree.attrs.get(CHECKSUMS_ATTRIBUTE, "{}"))
    if RECORD_ATTRIBUTE not in stated:
        raise Damaged("its checksums are lost")
    for part, checksum in stated.items():
        if not (part in tree.attrs or part in tree.children) or _checksum(tree, part) != checksum:
            raise Damaged(f"'{part}' is not as it was saved")


def _checksum(tree: xr.DataTree, part: str) -> int:
    checksum = 0
    for piece in [tree.attrs[part].encode()] if part == RECORD_ATTRIBUTE else _pieces(tree.children[part]):
        checksum = crc32(piece, checksum)
    return checksum


def _pieces(group: xr.DataTree) -> Iterable[bytes]:
    """Names, axes and values, in a form that does not depend on how a file stores them."""
    for name in sorted(group.variables, key=str):
        variable = group.variables[name]
        yield json.dumps([name, variable.dims, variable.shape]).encode()
        values = variable.to_numpy()
        if values.dtype.kind in "biuf":
            yield np.where(np.isnan(values), np.nan, values).astype("<f8", copy=False).tobytes()  # NaN has many forms
        else:
            yield json.dumps(values.tolist()).encode()
