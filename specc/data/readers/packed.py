"""Compressed files, such as `.csv.gz` and all that R saves. The size limit holds for what they unpack to."""

import bz2
import gzip
import io
import lzma
import re
import zlib
from typing import Any

from specc.errors import Span, SpeccError

PACKED_ENDINGS = (".gz", ".bz2", ".xz")
_CHUNK = 2**20
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh[1-9](1AY&SY|\x17rE8P)": bz2.open,
    rb"\xfd7zXZ\x00": lzma.open,
}


def unpacked(content: bytes, file: str, most: int) -> bytes:
    """The content itself, if it is not compressed."""
    opener = _opener(content)
    if opener is None:
        return content
    whole = io.BytesIO()
    try:
        with opener(io.BytesIO(content)) as stream:
            while whole.write(stream.read(_CHUNK)):
                if whole.tell() > most:
                    raise SpeccError(f"the file unpacks to more than {most:,} bytes, the limit", Span(file))
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as problem:
        raise SpeccError(f"this cannot be unpacked ({problem}). Copy the file again.", Span(file)) from None
    if _opener(whole.getvalue()):  # the library that reads R's files would unpack it without any limit
        raise SpeccError("this was compressed twice. Unpack it once.", Span(file))
    return whole.getvalue()


def _opener(content: bytes) -> Any:
    return next((opener for mark, opener in _OPENERS.items() if re.match(mark, content)), None)
