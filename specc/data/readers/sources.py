"""From a path, a pattern or a DataFrame to its cells: which reader a file gets."""

import os
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from specc import limits
from specc.data.readers.decoding import decode
from specc.data.readers.eprime import looks_like_a_log, read_log
from specc.data.readers.ibex import looks_like_ibex, read_ibex
from specc.data.readers.jspsych import JSON_ENDINGS, looks_like_json, read_json, with_answers, with_objects_of
from specc.data.readers.packed import PACKED_ENDINGS, unpacked
from specc.data.readers.paths import Match, find_files
from specc.data.readers.text import read_text
from specc.data.sheet import Sheet, Wanted
from specc.data.stack import StackedSheets
from specc.errors import Span, SpeccError
from specc.files import explained
from specc.words import path_text

if TYPE_CHECKING:
    from pandas import DataFrame

Source: TypeAlias = "str | os.PathLike[str] | DataFrame"

_R_ENDINGS = (".rds", ".rda", ".rdata")
_NOT_READ = {
    (".xls", ".ods", ".numbers", ".mat", ".por", ".sas7bdat"): "Save the table as CSV, .xlsx or Parquet.",
    (".zip", ".tar", ".tgz", ".7z"): "Unpack it first.",
    (".psydat",): "Name the .csv file that PsychoPy saved beside it.",
    (".edat", ".edat2", ".edat3", ".emrg", ".emrg2", ".emrg3"): "Name the .txt log that E-Prime saved beside it, or "
    "export the table from E-DataAid as text.",
}


def read_source(source: Source, wanted: Wanted, folder: Path = Path(), name: str = "data") -> StackedSheets:
    """`name` is what messages call a DataFrame."""
    if isinstance(source, str | os.PathLike):
        sheets = [_read_file(match, wanted) for match in find_files(os.fspath(source), folder)]
        shown = sheets[0].span.file if len(sheets) == 1 and not sheets[0].names else str(folder / source)
    elif "pandas" in sys.modules and isinstance(source, sys.modules["pandas"].DataFrame):
        from specc.data.readers.frames import read_frame

        shown = f"<DataFrame {name}>"
        sheets = [read_frame(source, shown, wanted)]
    else:
        raise SpeccError(f"the data for '{name}' must be a path or a pandas DataFrame, not {type(source).__name__}")
    return StackedSheets(shown, sheets, wanted)


def _read_file(match: Match, wanted: Wanted) -> Sheet:
    path, file = match.path, str(match.path)
    inner = Path(path.stem) if path.suffix.lower() in PACKED_ENDINGS else path
    ending = inner.suffix.lower()
    for endings, advice in _NOT_READ.items():
        if ending in endings:
            raise SpeccError(f"{ending} files are not read. {advice}", Span(file))
    content = unpacked(_content(path), file, limits.R_BYTES if ending in _R_ENDINGS else limits.DATA_BYTES)
    sheet = _read_binary(content, ending, file, wanted) or _read_as_text(content, ending, file, wanted)
    return replace(sheet, stem=path_text(inner.stem), names=match.names, doubt=match.doubt)


def _read_binary(content: bytes, ending: str, file: str, wanted: Wanted) -> Sheet | None:
    """Each library takes long to import, so only the one that is needed is."""
    if content.startswith(b"PK\x03\x04") or ending == ".xlsx":
        from specc.data.readers.workbook import read_workbook

        return read_workbook(content, file, wanted)
    if ending in (".parquet", ".pq") or (content.startswith(b"PAR1") and content.endswith(b"PAR1")):
        from specc.data.readers.frames import read_parquet

        return read_parquet(content, file, wanted)
    if ending in (".sav", ".zsav", ".dta"):
        from specc.data.readers.spss_stata import read_spss, read_stata

        return (read_stata if ending == ".dta" else read_spss)(content, file, wanted)
    if ending in _R_ENDINGS:
        from specc.data.readers.r_data import read_r

        return read_r(content, file, wanted)
    return None


def _read_as_text(content: bytes, ending: str, file: str, wanted: Wanted) -> Sheet:
    text, is_unicode = decode(content, file)
    if ending in JSON_ENDINGS or looks_like_json(text):
        reader = read_json
    elif looks_like_a_log(text):
        reader = read_log
    elif looks_like_ibex(text):
        reader = read_ibex
    elif "trial_type" in text[:10_000] and "time_elapsed" in text[:10_000]:
        reader = _read_jspsych_csv
    else:
        reader = read_text
    return replace(reader(text, file, wanted), is_unicode=is_unicode)


def _read_jspsych_csv(text: str, file: str, wanted: Wanted) -> Sheet:
    return with_answers(read_text(text, file, with_objects_of(wanted)), wanted)


def _content(path: Path) -> bytes:
    with explained(path, "read"):
        if path.is_dir():
            raise SpeccError(f'this is a folder. To read the files in it, write "{_pattern(path)}".', Span(str(path)))
        if path.stat().st_size <= limits.DATA_BYTES:
            with path.open("rb") as stream:
                content = stream.read(-1 if path.is_file() else limits.DATA_BYTES + 1)  # a pipe has no size
            if len(content) <= limits.DATA_BYTES:
                return content
    raise SpeccError(f"the file is larger than {limits.DATA_BYTES:,} bytes, the limit", Span(str(path)))


def _pattern(folder: Path) -> str:
    is_bids = any(folder.glob("sub-*"))
    return (folder / ("sub-{subject}/**/*_events.tsv" if is_bids else "*.csv")).as_posix()
