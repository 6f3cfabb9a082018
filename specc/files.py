"""Where specc writes: checked before the work begins, and replaced whole or not at all."""

import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import Literal

from platformdirs import user_cache_path

from specc.errors import Span, SpeccError

PathLike = str | os.PathLike[str]
_HDF5 = b"\x89HDF"


def own_folder() -> Path:
    """specc's place among the user's caches."""
    return user_cache_path("specc")


def cache_folder() -> Path:
    """For finished fits and for CmdStan. They may be large, so the variable SPECC_CACHE can move them."""
    return Path(os.environ.get("SPECC_CACHE") or own_folder()).absolute()


def expanded(path: PathLike) -> Path:
    """Unlike `Path.expanduser`, it takes `~draft.cog` for a file's name if there is no such user."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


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

    A link stays a link, and a private file stays private.
    """
    target = Path(os.path.realpath(path))
    with explained(path, "written"):
        target.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=target.parent, prefix=".specc-") as folder:
            scratch = Path(folder) / Path(path).name
            yield scratch
            with suppress(OSError):  # it is new, or the disk has no modes
                shutil.copymode(target, scratch)
            scratch.replace(target)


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
        TemporaryFile(dir=next(folder for folder in target.absolute().parents if folder.exists())).close()
    return target


def check_fit_destination(path: PathLike, inputs: Iterable[Path]) -> Path:
    """A fit may have any name, but takes the place of no spec, table or figure."""
    target = check_destination(path, inputs)
    if target.exists() and target.suffix.lower() != ".nc":
        with target.open("rb") as old:
            if not _HDF5.startswith(old.read(len(_HDF5))):
                raise SpeccError(
                    "is not a fit, so it is not overwritten. Choose a name like fit.nc.", Span(str(target))
                )
    return target
