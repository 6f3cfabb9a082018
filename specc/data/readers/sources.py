"""From a path, a pattern or a DataFrame to its cells."""

import glob
import os
import re
import sys
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from specc import limits
from specc.data.readers.text import read_text
from specc.data.sheet import Sheet, StackedSheets, Wanted
from specc.errors import Span, SpeccError
from specc.files import explained
from specc.words import did_you_mean

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"

_OTHER_FORMATS = {".xls", ".ods", ".numbers", ".sav", ".dta", ".rds", ".rda", ".rdata", ".mat", ".psydat", ".json"}
_ARCHIVES = {".gz", ".zip", ".bz2", ".xz"}


def read_source(source: Source, wanted: Wanted, folder: Path = Path(), name: str = "data") -> StackedSheets:
    """`name` is what messages call a DataFrame."""
    if isinstance(source, str | os.PathLike):
        sheets = [_read_file(path, wanted) for path in _paths(os.fspath(source), folder)]
        shown = sheets[0].span.file if len(sheets) == 1 else str(folder / source)
    elif "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        from specc.data.readers.frames import read_frame

        shown = f"<DataFrame {name}>"
        sheets = [read_frame(source, shown, None, wanted)]
    else:
        raise SpeccError(f"the data for '{name}' must be a path or a pandas DataFrame, not {type(source).__name__}")
    return StackedSheets(shown, sheets, wanted)


def _paths(written: str, folder: Path) -> list[Path]:
    """The file itself if there is one; else the pattern's matches, with s2 before s10."""
    if os.path.lexists(folder / written):
        return [folder / written]
    pattern = os.path.expanduser(written.replace("\\", "/"))  # noqa: PTH111
    path = folder / pattern
    if "\0" in pattern:
        raise SpeccError("a file's name cannot hold a null character")
    if os.path.lexists(path):
        return [path]
    matches = [folder / match for match in glob.glob(pattern, root_dir=folder, recursive=True)]  # noqa: PTH207
    files = [match for match in matches if match.is_file() and not match.name.startswith("~$")]  # Excel's lock files
    if files:
        return sorted(files, key=lambda file: (re.sub(r"\d+", lambda n: n[0].zfill(30), str(file)), file))
    if re.search(r"[*?]", pattern):
        raise SpeccError("no file matches this pattern", Span(str(path)))
    beside = glob.glob("*", root_dir=path.parent)  # noqa: PTH207
    raise SpeccError(f"there is no such file.{did_you_mean(path.name, beside[:2000])}", Span(str(path)))


def _read_file(path: Path, wanted: Wanted) -> Sheet:
    file, suffix = str(path), path.suffix.lower()
    stem = os.fsencode(path.stem).decode(errors="replace")
    if suffix in _OTHER_FORMATS | _ARCHIVES:
        advice = "Unpack it first." if suffix in _ARCHIVES else "Save the table as CSV, .xlsx or Parquet."
        raise SpeccError(f"{suffix} files are not read. {advice}", Span(file))
    content = _content(path)
    if content.startswith(b"PK\x03\x04") or suffix == ".xlsx":
        from specc.data.readers.workbook import read_workbook

        return read_workbook(content, file, stem, wanted)
    if suffix in (".parquet", ".pq") or (content.startswith(b"PAR1") and content.endswith(b"PAR1")):
        from specc.data.readers.frames import read_parquet

        return read_parquet(content, file, stem, wanted)
    return read_text(content, file, stem, wanted)


def _content(path: Path) -> bytes:
    with explained(path, "read"):
        if path.is_dir():
            raise SpeccError(f'this is a folder. To read the files in it, write "{path / "*.csv"}".', Span(str(path)))
        if path.stat().st_size <= limits.DATA_BYTES:
            with path.open("rb") as stream:
                content = stream.read(-1 if path.is_file() else limits.DATA_BYTES + 1)  # a pipe has no size
            if len(content) <= limits.DATA_BYTES:
                return content
    raise SpeccError(f"the file is larger than {limits.DATA_BYTES:,} bytes, the limit", Span(str(path)))
