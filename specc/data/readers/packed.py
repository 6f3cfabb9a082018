"""Compressed files, such as `.csv.gz` and all that R saves. The size limit holds for what they unpack to."""

import bz2
import gzip
import io
import lzma
import re
import zlib

from specc.errors import Span, SpeccError

PACKED_ENDINGS = (".gz", ".bz2", ".xz")
_OPENERS = {rb"\x1f\x8b": gzip.open, rb"BZh[1-9]1AY&SY": bz2.open, rb"\xfd7zXZ\x00": lzma.open}


def unpacked(content: bytes, file: str, most: int) -> bytes:
    """The content itself, if it is not compressed."""
    for mark, opener in _OPENERS.items():
        if re.match(mark, content):
            try:
                with opener(io.BytesIO(content)) as stream:  # type: ignore[operator]
                    content = stream.read(most + 1)
            except (OSError, EOFError, zlib.error, lzma.LZMAError) as problem:
                raise SpeccError(f"this cannot be unpacked ({problem}). Copy the file again.", Span(file)) from None
            if len(content) > most:
                raise SpeccError(f"the file unpacks to more than {most:,} bytes, the limit", Span(file))
            if content.startswith((b"\x1f\x8b", b"BZh", b"\xfd7zXZ")):
                raise SpeccError("this was compressed twice. Unpack it once.", Span(file))
            break
    return content
