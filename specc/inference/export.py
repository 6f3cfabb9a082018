"""A folder that samples a model without specc."""

import glob
import os
import re
from collections.abc import Collection
from dataclasses import replace
from fnmatch import fnmatch
from hashlib import sha256
from io import StringIO
from pathlib import Path

from specc.codegen import to_json
from specc.compiler import Compiled, compile_readable
from specc.data import sorted_labels, without_names
from specc.data.writing import table_frame, write_csv
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_destination, expanded, write_files
from specc.inference.executable import Executable
from specc.inference.far_tails import cautious_starts
from specc.inference.pilot import tuned_executable
from specc.inference.planning import plan_for
from specc.inference.readme import readme
from specc.ir import Folder
from specc.plugins import Backend
from specc.problem import Problem
from specc.seeds import stream

_CHAINS = 4
_MANIFEST = ".specc-files"  # the checksums of what was written, which tell specc's files from the user's
_ASIDE = "exported"  # the subfolder for a table whose name the user's own files have taken
_SEEDS = re.compile(r"(seed=|[Kk]ey\()([12])\b")  # `run.py` samples with 1, and may predict with 2
_NOT_OURS = "is your own file, or has been edited, so it is not overwritten. Move it, or choose another folder."


def executable_to_export(
    problem: Problem,
    backend: Backend,
    engine: str | None = None,
    *,
    tuned: bool = False,
    optimize: bool = True,
    seed: int = 0,
) -> Executable:
    """The readable program; or the one that a fit runs, on request or if the backend has no other."""
    if tuned or backend.readable_dialect is None:
        return tuned_executable(problem, backend, engine, optimize=optimize, reports=True, seed=seed)
    plan = plan_for(problem) if optimize else None
    return Executable(problem, compile_readable(problem.model, backend, optimize=optimize, plan=plan), engine)


def export_folder(executable: Executable, folder: PathLike, seed: int | None, settings: Collection[str] = ()) -> None:
    """Replaces only files that an earlier export wrote and nobody has changed since.

    `settings` names the constants that `--set` gave, which keep their values when the tables are swapped.
    """
    problem, compiled = executable.problem, executable.compiled
    target = _Target(check_destination(Path(folder) / _MANIFEST, problem.inputs), problem)
    cautions = compiled.program.readable.cautions if compiled.program.readable else ()
    starts = executable.sampled(cautious_starts(problem.reference, cautions, _CHAINS, stream(seed or 0, "starts")))
    tables = {name: target.table_file(name) for name in problem.model.tables} if compiled.program.readable else {}
    texts = {
        **_for_folder(executable, tables, settings).files,
        **{file: _csv(problem, name) for name, file in tables.items()},
        "data.json": to_json(executable.raw_data) + "\n",
        **compiled.backend.export(compiled.program, executable.inputs, starts),
    }
    if seed is not None and "run.py" in texts:
        texts["run.py"] = _with_seed(texts["run.py"], seed)
    if wording := compiled.backend.wording:
        name = "README.md" if target.is_free("README.md") else "README.specc.md"
        texts[name] = readme(compiled, wording, texts, tables)
    target.write(texts)


def _with_seed(script: str, seed: int) -> str:
    return _SEEDS.sub(lambda found: f"{found[1]}{(seed + int(found[2]) - 1) % 2**31}", script)


def _for_folder(executable: Executable, tables: dict[str, str], settings: Collection[str]) -> Compiled:
    """The same program, with a `prepare.py` that knows this export's files, constants and data."""
    from specc.codegen.reading_helpers import checksum

    backend, program = executable.compiled.backend, executable.program
    if not program.readable:
        return executable.compiled
    model, dataset = executable.problem.model, executable.problem.dataset
    inferred = (name for name, dim in model.dims.items() if dim.origin == "levels" and dim.labels is None)
    orders = {dim: tuple(labels) for dim in inferred if (labels := dataset.texts(dim)) != sorted_labels(labels)}
    folder = Folder(tables, {name: dataset.constants[name] for name in settings}, checksum(executable.raw_data), orders)
    program = replace(program, readable=replace(program.readable, folder=folder))
    return Compiled(backend, program, backend.emit(program))


def _csv(problem: Problem, table: str) -> str:
    dataset, columns = problem.dataset, problem.model.tables[table].columns
    frame = table_frame(problem.model, dataset, table)
    # Where NA is a label, a missing cell is left empty. The rows' numbers keep a row with nothing in it from vanishing.
    is_label = any("NA" in dataset.labels[column.ref.type.dim] for column in columns if column.ref.type.dim)
    if is_label and frame.isna().all(axis="columns").any():
        frame.insert(0, problem.model.fresh_names()("row"), range(1, dataset.size(table) + 1))
    text = StringIO()
    write_csv(frame, text, missing="" if is_label else "NA")
    return text.getvalue()


class _Target:
    """The folder as it is now. It may hold an earlier export, the user's own files, or both."""

    def __init__(self, manifest: Path, problem: Problem) -> None:
        self.manifest, self.folder, self.problem = manifest, manifest.parent, problem
        entries = manifest.read_bytes().splitlines() if manifest.exists() else []
        listed = {entry.partition(b"  ")[2] for entry in entries}
        present = (path for pattern in ("*", f"{_ASIDE}/*") for path in self.folder.glob(pattern) if path.is_file())
        names = (path.relative_to(self.folder).as_posix() for path in present if not self._is_input(path))
        self.earlier = {name for name in names if os.fsencode(name) in listed}
        self.untouched = {name for name in self.earlier if self._entry(name) in entries}

    def is_free(self, name: str) -> bool:
        return name in self.untouched or not os.path.lexists(self.folder / name)

    def table_file(self, table: str) -> str:
        """A name that is neither one of the user's files nor one that the spec would read as its data.

        A file that was swapped in for an exported one keeps its claim: a new name would leave it unread in silence.
        """
        names = (f"{table}.csv", f"{_ASIDE}/{table}.csv", f"{_ASIDE}/{table}.txt")
        usable = (name for name in names if name in self.earlier or self.is_free(name))
        return next((name for name in usable if not self._would_be_read(self.folder / name)), names[-1])

    def _is_input(self, path: Path) -> bool:
        return any(source.exists() and path.samefile(source) for source in self.problem.inputs)

    def _would_be_read(self, path: Path) -> bool:
        problem, file = self.problem, path.resolve()
        folder = Path(glob.escape(str(problem.spec.folder.resolve())))
        declared = (folder / expanded(table.path) for table in problem.model.tables.values() if table.path)
        given = (Path(rows.file) for rows in problem.dataset.rows.values())
        written = [pattern.resolve().as_posix() for pattern in (*declared, *given)]
        patterns = [*written, *map(without_names, written)]
        return any(fnmatch(file.as_posix(), p.replace("**/", "*")) if "**" in p else file.match(p) for p in patterns)

    def write(self, texts: dict[str, str]) -> None:
        files = {name: text.encode() for name, text in texts.items()}
        for name, content in files.items():
            path = check_destination(self.folder / name, self.problem.inputs)
            if path.exists() and name not in self.untouched and path.read_bytes() != content:
                raise SpeccError(_NOT_OURS, Span(str(path)))
        manifest = b"".join(self._entry(name, content) + b"\n" for name, content in files.items())
        write_files({self.folder / name: content for name, content in files.items()} | {self.manifest: manifest})
        for stale in self.untouched - files.keys():
            (self.folder / stale).unlink()

    def _entry(self, name: str, content: bytes | None = None) -> bytes:
        digest = sha256((self.folder / name).read_bytes() if content is None else content).hexdigest()
        return os.fsencode(f"{digest}  {name}")
