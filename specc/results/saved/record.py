"""What a saved fit holds besides arrays. It is plain JSON, so that opening a fit runs no code from it."""

from pathlib import PurePath
from typing import Self

from pydantic import BaseModel, ConfigDict

from specc.ir import Rows
from specc.results.posterior import Posterior, Run
from specc.syntax import Origins

FORMAT = 3  # 1 has no checksums, and 2 no fixed parameters
FORMAT_ATTRIBUTE = "specc_format"
RECORD_ATTRIBUTE = "specc_record"
CHECKSUMS_ATTRIBUTE = "specc_checksums"


class TableRecord(BaseModel):
    """Of a table that was stacked from several, `files[i]` begins at row `starts[i]`."""

    file: str
    dropped: int
    files: tuple[str, ...] = ()
    starts: tuple[int, ...] = (0,)
    doubts: tuple[str, ...] = ()


def _table_record(rows: Rows) -> TableRecord:
    name, doubts = PurePath(rows.file).name, rows.doubts
    for path, short in (*zip(rows.files, rows.short_names, strict=True), (rows.file, name)):
        doubts = tuple(short + doubt[len(path) :] if doubt.startswith(f"{path}:") else doubt for doubt in doubts)
    return TableRecord(file=name, dropped=rows.dropped, files=rows.short_names, starts=rows.starts, doubts=doubts)


class Record(BaseModel):
    """Files are named without their folders. A number in `labels` stands for the labels from 1 to it."""

    model_config = ConfigDict(ser_json_inf_nan="constants")

    spec: str
    file: str
    constants: dict[str, float]
    labels: dict[str, int | list[str]]
    tables: dict[str, TableRecord]
    run: Run
    fixed: dict[str, float] = {}
    origins: Origins | None = None  # `spec` stands alone, so these serve only messages and the report

    @classmethod
    def of(cls, posterior: Posterior) -> Self:
        spec, dataset = posterior.problem.spec, posterior.problem.dataset
        return cls(
            spec=spec.text,
            file=PurePath(spec.file).name,
            constants=dataset.constants,
            labels={dim: len(x) if isinstance(x, range) else list(x) for dim, x in dataset.labels.items()},
            tables={name: _table_record(rows) for name, rows in dataset.rows.items()},
            run=posterior.run,
            fixed=spec.fixed.by_name(),
            origins=spec.origins.without_folders() if spec.origins else None,
        )
