"""A folder that samples a model without specc."""

import os
from hashlib import sha256
from pathlib import Path

from specc.codegen import to_json
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, write_files
from specc.inference.executable import Executable
from specc.inference.starts import find_starts
from specc.seeds import stream

_CHAINS = 4
_MANIFEST = ".specc-files"  # the checksums of what was written, which tell specc's files from the user's


def export_folder(executable: Executable, folder: PathLike, seed: int) -> None:
    """Replaces only files that an earlier export wrote and nobody has changed since."""
    problem, compiled = executable.problem, executable.compiled
    manifest = check_destination(Path(folder) / _MANIFEST, problem.inputs)
    starts = executable.sampled(find_starts(problem.reference, _CHAINS, stream(seed, "starts")))
    texts = {
        **compiled.emitted.files,
        "data.json": to_json(executable.raw_data) + "\n",
        **compiled.backend.export(compiled.program, executable.inputs, starts),
    }
    files = {manifest.with_name(name): text.encode() for name, text in texts.items()}
    ours = _untouched(manifest)
    for path, content in files.items():
        check_destination(path, problem.inputs)
        if path.exists() and path not in ours and _entry(path) != _entry(path, content):
            raise SpeccError(
                "is your own file, or has been edited, so it is not overwritten. Move it, or choose another folder.",
                Span(str(path)),
            )
    files[manifest] = b"\n".join(_entry(path, content) for path, content in files.items()) + b"\n"
    write_files(files)
    for stale in ours - files.keys():
        stale.unlink()


def _untouched(manifest: Path) -> set[Path]:
    entries = manifest.read_bytes().splitlines() if manifest.exists() else []
    names = {entry.partition(b"  ")[2] for entry in entries}
    listed = [path for path in manifest.parent.glob("*") if os.fsencode(path.name) in names and path.is_file()]
    return {path for path in listed if _entry(path) in entries}


def _entry(path: Path, content: bytes | None = None) -> bytes:
    digest = sha256(path.read_bytes() if content is None else content).hexdigest()
    return os.fsencode(f"{digest}  {path.name}")
