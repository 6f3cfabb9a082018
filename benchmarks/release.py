"""The release that specc is measured against, unpacked from this repository's history."""

import compileall
import subprocess
import tarfile
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.workloads import RELEASE, ROOT
from specc.errors import SpeccError


def unpacked_release(work: Path) -> Path:
    """Unpacked once, with its bytecode compiled as an installation's would be."""
    folder = work / RELEASE
    if folder.exists():
        return folder
    archive = subprocess.run(
        ["git", "archive", RELEASE, "specc", "backends"], cwd=ROOT, capture_output=True, check=False
    )
    if archive.returncode:
        raise SpeccError(f"git cannot unpack {RELEASE}. In a shallow clone, run 'git fetch --unshallow'.")
    with TemporaryDirectory(dir=work) as scratch, tarfile.open(fileobj=BytesIO(archive.stdout)) as files:
        files.extractall(Path(scratch) / RELEASE, filter="data")
        (Path(scratch) / RELEASE).rename(folder)
    compileall.compile_dir(folder, quiet=1)
    return folder
