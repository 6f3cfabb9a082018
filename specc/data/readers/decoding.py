"""Bytes as text."""

from typing import NamedTuple

from charset_normalizer import from_bytes

from specc.errors import Span, SpeccError

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]


class Decoded(NamedTuple):
    text: str
    is_unicode: bool  # or else Windows-1252 was assumed, which nearly any bytes can be read as


def decode(content: bytes, file: str) -> Decoded:
    # With nothing to judge but one byte, the library takes what decodes, UTF-8 first. Judging garbles unusual labels.
    match = from_bytes(
        content, steps=1, chunk_size=1, threshold=10, cp_isolation=_ENCODINGS, preemptive_behaviour=False
    ).best()
    if match is None:
        raise SpeccError("this is not text in a known encoding. Save it as CSV, in UTF-8.", Span(file))
    return Decoded(str(match), match.encoding.startswith("utf"))
