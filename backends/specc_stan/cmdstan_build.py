"""Stan programs built by CmdStan, kept in the user's cache under a hash of their text."""

import os
import shutil
import subprocess
from hashlib import sha256
from pathlib import Path
from tempfile import TemporaryDirectory

from specc.errors import SpeccError
from specc.files import cache_folder, replacing
from specc_stan.cmdstan_install import CmdStan, find_cmdstan, locked

_EXECUTABLE = "model.exe" if os.name == "nt" else "model"


def build(code: str) -> Path:
    """The executable of a Stan program. Only the first call for a text takes time."""
    cmdstan = find_cmdstan()
    if cmdstan is None:
        raise SpeccError("CmdStan is not installed. Run 'specc setup cmdstan', or name its folder in CMDSTAN.")
    # The path counts too: an executable links to libraries in its own CmdStan.
    key = sha256("\0".join([cmdstan.version, str(cmdstan.path), code]).encode()).hexdigest()[:32]
    builds = cache_folder() / "builds"
    executable = builds / key / _EXECUTABLE
    if not executable.exists():
        # One lock for all programs, because make also writes shared files into CmdStan's own folder.
        with locked(builds):
            if not executable.exists():
                _make(cmdstan, code, executable)
    return executable


def _make(cmdstan: CmdStan, code: str, executable: Path) -> None:
    # make cannot take a target with a space in it, which the cache's path may have.
    with TemporaryDirectory(prefix="specc-") as folder:
        target = Path(folder) / _EXECUTABLE
        if " " in folder:
            raise SpeccError(f"CmdStan cannot build in '{folder}'. Set TMPDIR to a folder with no space in its path.")
        target.with_suffix(".stan").write_text(code, encoding="utf-8")
        make = cmdstan.make
        try:
            done = subprocess.run(
                [make, target.as_posix()],
                cwd=cmdstan.path,
                env=cmdstan.environment,
                capture_output=True,
                encoding="utf-8",
                errors="replace",
            )
        except OSError as problem:
            raise SpeccError(f"CmdStan needs the program '{make}', which did not start: {problem.strerror}.") from None
        if done.returncode:
            raise SpeccError(f"CmdStan {cmdstan.version} could not build the model:\n{done.stderr[-2000:].strip()}")
        with replacing(executable) as scratch:
            shutil.copy(target, scratch)
