"""Finding a CmdStan, or installing conda-forge's, with its own compiler, into the user's cache."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

from specc.errors import Span, SpeccError
from specc.files import cache_folder

_OLDEST = (2, 37)  # what cmdstanpy 2 drives
_WHOLE = ".specc-complete"  # written last, so an interrupted install lacks it
_CONDA_FOLDERS = ("Library/ucrt64/bin", "Library/mingw-w64/bin", "Library/usr/bin", "Library/bin", "bin")  # on Windows


@dataclass(frozen=True)
class CmdStan:
    """An installed CmdStan."""

    path: Path
    version: str
    prefix: Path | None = None  # a conda environment that is not active, and whose compiler a build needs

    @cached_property
    def environment(self) -> dict[str, str]:
        """All environment variables for a build."""
        return (_activated(self.prefix) if self.prefix else dict(os.environ)) | self.for_running

    @property
    def for_running(self) -> dict[str, str]:
        """What a built model needs. On Windows it finds `tbb.dll` and its compiler's libraries only by the PATH."""
        if sys.platform != "win32":
            return {}
        folders = [self.path / "stan/lib/stan_math/lib/tbb"]
        if self.prefix:
            folders += [self.prefix / inner for inner in _CONDA_FOLDERS]
        return {"PATH": os.pathsep.join([*map(str, folders), os.environ.get("PATH", "")])}

    @property
    def make(self) -> str:
        """A whole path if it is found, because Windows would not search the PATH that a program is given."""
        usual = ["mingw32-make", "make"] if sys.platform == "win32" else ["make"]  # the first is RTools' and conda's
        names = [self.environment["MAKE"]] if "MAKE" in self.environment else usual
        found = (shutil.which(name, path=self.environment.get("PATH")) for name in names)
        return next(filter(None, found), names[-1])


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """One process at a time works on a folder of the cache."""
    from filelock import FileLock

    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{folder}.lock"):
            yield
    except OSError as problem:
        raise SpeccError(
            f"cannot work in specc's cache: {problem}. The variable SPECC_CACHE chooses another folder.",
            Span(str(folder)),
        ) from None


def find_cmdstan() -> CmdStan | None:
    """Looks at the variable CMDSTAN, the active conda environment, ~/.cmdstan and specc's cache, in that order."""
    if named := os.environ.get("CMDSTAN"):
        # cmdstanpy sets the variable itself, and the cached CmdStan still needs its own compiler then.
        if (cached := _cached()) and cached.path == Path(named).absolute():
            return cached
        if found := _inspect(Path(named)):
            return found
        raise SpeccError(f"the variable CMDSTAN names '{named}', which is not a CmdStan {_dotted(_OLDEST)} or later.")
    if (active := os.environ.get("CONDA_PREFIX")) and (found := _inspect(_inside(Path(active)))):
        return found
    at_home = [found for folder in (Path.home() / ".cmdstan").glob("cmdstan-*") if (found := _inspect(folder))]
    return max(at_home, key=lambda found: _numbers(found.version), default=None) or _cached()


def install_cmdstan() -> CmdStan:
    """Does nothing if the cache already holds a whole one."""
    prefix = cache_folder() / "cmdstan"
    if " " in str(prefix):  # conda writes the path, unquoted, into compiler flags
        raise SpeccError("CmdStan's compiler cannot work in a path with a space. Set SPECC_CACHE.", Span(str(prefix)))
    with locked(prefix):
        if not _cached():
            shutil.rmtree(prefix, ignore_errors=True)
            _fetch(prefix)
            (prefix / _WHOLE).touch()
    if found := _cached():
        return found
    raise SpeccError("conda-forge's package was installed, but holds no usable CmdStan.", Span(str(prefix)))


def _fetch(prefix: Path) -> None:
    import asyncio

    import rattler

    async def solve_and_install() -> None:
        downloads = prefix / "pkgs"
        records = await rattler.solve(
            ["conda-forge"],
            [f"cmdstan >={_dotted(_OLDEST)}"],
            gateway=rattler.Gateway(cache_dir=downloads),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
        await rattler.install(records, prefix, cache_dir=downloads, show_progress=sys.stderr.isatty())
        shutil.rmtree(downloads)

    try:
        asyncio.run(solve_and_install())
    except Exception as problem:  # rattler's errors share no base class
        raise SpeccError(f"CmdStan could not be installed from conda-forge: {problem}") from None


def _cached() -> CmdStan | None:
    prefix = cache_folder() / "cmdstan"
    return _inspect(_inside(prefix), prefix) if (prefix / _WHOLE).exists() else None


def _inside(prefix: Path) -> Path:
    return prefix / ("Library/bin/cmdstan" if sys.platform == "win32" else "bin/cmdstan")


def _inspect(path: Path, prefix: Path | None = None) -> CmdStan | None:
    try:
        stated = re.search(r"^CMDSTAN_VERSION\s*:=\s*(\S+)", (path / "makefile").read_text("utf-8"), re.MULTILINE)
    except OSError:
        return None
    return CmdStan(path.absolute(), stated[1], prefix) if stated and _numbers(stated[1]) >= _OLDEST else None


def _numbers(version: str) -> tuple[int, ...]:
    return tuple(map(int, re.findall(r"\d+", version)))


def _dotted(numbers: tuple[int, ...]) -> str:
    return ".".join(map(str, numbers))


def _activated(prefix: Path) -> dict[str, str]:
    """Conda's compilers set their variables in shell scripts, so a shell has to run them."""
    from rattler.shell import ActivationVariables, Shell, activate

    show = [sys.executable, "-I", "-c", "import json, os; print(); print(json.dumps(dict(os.environ)))"]
    if sys.platform == "win32":
        shell, name, start = Shell.cmd_exe, "activate.bat", ["cmd", "/d", "/c"]
        last_line = subprocess.list2cmdline(show)
    else:
        shell, name, start = Shell.bash, "activate.sh", ["bash"]
        last_line = shlex.join(show)
    script = activate(prefix, ActivationVariables(), shell).script
    try:
        with TemporaryDirectory(prefix="specc-") as folder:
            Path(folder, name).write_text(f"{script}\n{last_line}\n", encoding="utf-8")
            done = subprocess.run([*start, Path(folder, name)], capture_output=True, check=True)
    except (OSError, subprocess.CalledProcessError) as problem:
        raise SpeccError(f"CmdStan's compiler could not be activated: {problem}", Span(str(prefix))) from None
    return json.loads(done.stdout.splitlines()[-1])  # the scripts may print too
