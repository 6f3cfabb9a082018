"""The files that a command is given: checked before the work begins, and replaced whole or not at all."""

import os
import shutil
import stat
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from itertools import count
from pathlib import Path
from typing import Literal

from platformdirs import user_cache_path

from specc.errors import Span, SpeccError

PathLike = str | os.PathLike[str]
_HDF5 = b"\x89HDF"
_TABLES = (".csv", ".tsv", ".xlsx", ".xls", ".ods", ".parquet", ".pq", ".feather", ".sav", ".dta")
# Endings that promise another format than a fit's, and how to get such a file from a fit.
_NOT_FOR_FITS = {
    _TABLES: "Then 'specc draws fit.nc -o draws.csv' writes the draws, and 'specc summary fit.nc -o estimates.csv' "
    "the estimates.",
    (".png", ".svg", ".pdf", ".jpg", ".jpeg", ".gif", ".tif", ".tiff", ".eps"): "Then "
    "'specc plot fit.nc -o figure.png' draws it, as .png, .svg or .pdf.",
    (".html", ".htm", ".tex", ".doc", ".docx", ".odt", ".rtf"): "Then "
    "'specc report fit.nc -o report.html' writes it up, as .html or .tex.",
    (".txt", ".md", ".log", ".json", ".yaml", ".yml", ".xml"): "Then "
    "'specc summary fit.nc' prints the estimates, as text or with --json, and -o saves them as Markdown.",
    (".cog", ".stan", ".py", ".r", ".ipynb"): "'specc compile SPEC -o FOLDER' writes the model's code.",
    (".rds", ".rda", ".rdata", ".mat", ".pkl", ".pickle", ".npy", ".npz", ".zip", ".gz"): "Any netCDF-4 or HDF5 "
    "reader opens it.",
}


class SavedAside(SpeccError):
    """A result could not take its place, and has another name. It is an error, or a script would read the old file."""


_postponed: ContextVar[list[SavedAside] | None] = ContextVar("postponed", default=None)


def own_folder() -> Path:
    """specc's place among the user's caches."""
    return user_cache_path("specc")


def cache_folder() -> Path:
    """For finished fits and for CmdStan. They may be large, so the variable SPECC_CACHE can move them."""
    return Path(os.environ.get("SPECC_CACHE") or own_folder()).absolute()


def expanded(path: PathLike) -> Path:
    """Unlike `Path.expanduser`, it takes `~draft.cog` for a file's name if there is no such user."""
    given = Path(path)
    first = given.parts[0] if given.parts else ""
    home = Path(os.path.expanduser(first))  # noqa: PTH111
    # Windows makes up a home folder for any name.
    return home.joinpath(*given.parts[1:]) if first == "~" or (first.startswith("~") and home.is_dir()) else given


@contextmanager
def explained(path: PathLike, verb: Literal["read", "written"]) -> Iterator[None]:
    """Turns the operating system's refusal into a message that names the file."""
    try:
        yield
    except OSError as problem:
        raise SpeccError(f"cannot be {verb}: {problem.strerror or problem}", Span(str(path))) from None


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path with the same name; it takes the place of `path` only if the block finishes.

    A link stays a link, and a private file stays private. If `path` cannot be replaced, the new file is kept beside it.
    """
    target, refusals = Path(os.path.realpath(path)), []
    with explained(path, "written"):
        target.parent.mkdir(parents=True, exist_ok=True)
        with _scratch_folder(target.parent) as folder:
            scratch = folder / Path(path).name
            try:
                yield scratch
            except SavedAside as other:  # of a file that is written together with this one, so both are complete
                refusals.append(str(other))
            with suppress(OSError):  # it is new, or the disk has no modes
                shutil.copymode(target, scratch)
            try:
                scratch.replace(target)
            except OSError as problem:  # Windows replaces no file that is open
                spare = scratch.rename(_spare_name(target))
                refusals.append(
                    f"{path}: cannot be replaced ({problem.strerror or problem}), perhaps because another program "
                    f"has it open. It is unchanged, and the new one is saved as {spare}."
                )
    if refusals:
        _refuse(SavedAside("\n".join(refusals)))


@contextmanager
def _scratch_folder(parent: Path) -> Iterator[Path]:
    """Not `tempfile`'s. On Windows, that takes a refusal for a name in use and tries two billion more.

    There a file also keeps the permissions of the folder that it was made in, so this one must not be private.
    """
    folder = parent / f".specc-{os.urandom(4).hex()}"
    folder.mkdir(0o777 if sys.platform == "win32" else 0o700)
    try:
        yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)


def _spare_name(taken: Path) -> Path:
    names = (taken.with_stem(f"{taken.stem}-{number}") for number in count(2))
    return next(name for name in names if not os.path.lexists(name))


def save_somewhere(save: Callable[[Path], object], path: PathLike) -> None:
    """For the result of long work, during which its folder may have filled up or gone. The cache is the last resort."""
    target = expanded(path)
    try:
        save(target)
    except SavedAside:
        raise
    except SpeccError as refusal:
        for spare in map(_spare_name, (target, cache_folder() / "unsaved" / target.name)):
            with suppress(SpeccError):
                save(spare)
                break
        else:
            raise
        _refuse(SavedAside(f"{refusal}\nThe result is saved as {spare} instead."))


@contextmanager
def refusals_last() -> Iterator[None]:
    """Lets a command print its result before it fails for a file that was saved under another name."""
    refusals: list[SavedAside] = []
    token = _postponed.set(refusals)
    try:
        yield
    finally:
        _postponed.reset(token)
        if refusals:
            raise SavedAside("\n".join(map(str, refusals)))


def is_saved_aside() -> bool:
    """Whether a refusal waits for the end of `refusals_last`."""
    return bool(_postponed.get())


def _refuse(refusal: SavedAside) -> None:
    if (waiting := _postponed.get()) is None:
        raise refusal
    waiting.append(refusal)


def write_files(contents: Mapping[Path, bytes | memoryview]) -> None:
    """No file takes its place until all are complete."""
    with ExitStack() as together:
        for path, content in contents.items():
            together.enter_context(replacing(path)).write_bytes(content)


def check_destination(path: PathLike, inputs: Iterable[Path]) -> Path:
    """Refuses a file that cannot be written or that is one of the inputs. Creates nothing."""
    target = expanded(path)
    place = Span(str(target))
    with explained(target, "written"):
        if target.exists():
            if not target.is_file():
                raise SpeccError("is a folder or a device. Name a file to write.", place)
            if any(source.exists() and target.samefile(source) for source in inputs):
                raise SpeccError("is an input of this command, so it is not overwritten. Choose another name.", place)
            if not target.stat().st_mode & stat.S_IWUSR:
                raise SpeccError("is read-only, so it is not overwritten. Choose another name.", place)
        with _scratch_folder(next(folder for folder in target.absolute().parents if folder.exists())) as folder:
            (folder / target.name).touch()  # a disk may also refuse the name, as Windows does one with ? or *
    return target


def check_fit_destination(path: PathLike, inputs: Iterable[Path]) -> Path:
    """A fit may have any name that promises no other format, but takes the place of no spec, table or figure."""
    target = check_destination(path, inputs)
    ending, place = target.suffix.lower(), Span(str(target))
    if target.exists() and ending != ".nc" and not _HDF5.startswith(_first_bytes(target)):
        raise SpeccError("is not a fit, so it is not overwritten. Choose a name like fit.nc.", place)
    for endings, instead in _NOT_FOR_FITS.items():
        if ending in endings:
            raise SpeccError(
                f"a fit is saved as netCDF, not as {ending}, so give it a name like fit.nc. {instead}", place
            )
    return target


def check_kind(path: PathLike, wanted: Literal["spec", "saved fit"]) -> None:
    """Refuses a file that is plainly one of the other things that specc reads."""
    file = Path(path)
    if not file.is_file():  # a pipe can be read only once, and its reader will say if there is nothing to read
        return
    if is_saved_fit(file):
        found, use = "saved fit", "Name the .cog file here. A fit goes with summary, plot, report, predict and compare."
    elif file.suffix.lower() in _TABLES:
        found, use = "table", "A spec names its tables, and 'specc init TABLE -o SPEC.cog' starts one."
    elif file.suffix.lower() == ".cog":
        found, use = "spec", "Fit it first: 'specc fit SPEC -o FIT.nc'."
    else:
        return
    if found != wanted:
        raise SpeccError(f"is a {found}, not a {wanted}. {use}", Span(str(path)))


def is_saved_fit(file: Path) -> bool:
    return file.is_file() and _first_bytes(file) == _HDF5


def _first_bytes(file: Path) -> bytes:
    with explained(file, "read"), file.open("rb") as stream:
        return stream.read(len(_HDF5))
