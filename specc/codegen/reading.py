"""The part of a readable `prepare.py` that makes `data` from the exported CSV files, and finds the starting points."""

from dataclasses import replace
from pathlib import Path

from specc.codegen.arrays import ArrayPrinter, literal
from specc.codegen.names import Names
from specc.codegen.numpy_steps import NUMPY, quietened, write_item
from specc.codegen.writer import Writer, copied_functions, function_names, quoted
from specc.ir import (
    NEVER,
    Column,
    Constant,
    Define,
    Dialect,
    Dim,
    Model,
    Prior,
    Program,
    Recur,
    Statement,
    Table,
    constant,
    reduce_all,
)
from specc.ir import expr as e
from specc.lower import lower

_HELPERS = Path(__file__).with_name("reading_helpers.py")
_ENTRY_POINTS = '''\
def read_data():
    """What `prepare` takes: from the CSV files, unless only data.json was edited."""
    data, copy = read_tables(), Path(__file__).with_name("data.json")
    saved = json.loads(copy.read_text(encoding="utf-8")) if copy.exists() else data
    if checksum(saved) in (EXPORTED, checksum(data)):
        return data
    if checksum(data) != EXPORTED:
        raise SystemExit(
            "Both data.json and the CSV files (or a constant in prepare.py) have "
            "changed, and they disagree. Undo one change, or delete data.json."
        )
    print("data.json was edited, so it is used and no CSV file is.", file=sys.stderr)
    return saved


def read_starts(data):
    """A starting point for each chain; None for other data than the exported ones."""
    file = Path(__file__).with_name("starts.json")
    if checksum(data) != EXPORTED or not file.exists():
        return None
    return json.loads(file.read_text(encoding="utf-8"))
'''


def reading_names() -> set[str]:
    """Those that a spec's own names must keep clear of."""
    own = "read_tables read_data read_starts EXPORTED table label labels sizes constants columns hashlib json sys pd"
    return {*function_names(_HELPERS), *own.split(), "Path"}


def reading_code(program: Program, reserved: set[str]) -> str:
    """`read_tables`, `read_data` and `read_starts`, after the helpers that they call."""
    assert program.readable
    exported = f"EXPORTED = {quoted(program.readable.folder.checksum)}  # the checksum of the exported data"
    code = f"{_Reader(program, reserved).text()}\n\n{exported}\n\n\n{_ENTRY_POINTS}"
    return "\n\n\n".join([*copied_functions(_HELPERS, code), code])


class _Entries(Names):
    """Sizes, and the constants and columns that `prepare` reads, are entries of `data`. Other values are variables."""

    def __init__(self, program: Program, model: Model, reserved: set[str]) -> None:
        self.model = model
        self.entries = {ref.name: f"constants[{quoted(ref.name)}]" for ref in program.constants}
        self.entries |= {ref.name: f"columns[{quoted(ref.name)}]" for ref in program.columns}
        super().__init__(replace(program, outputs=(), inputs=()), reserved)

    def of(self, ref: e.Ref | str) -> str:
        return self.entries.get(ref if isinstance(ref, str) else ref.name) or super().of(ref)

    def size(self, dim: str) -> str:
        if e.base(dim) not in self.model.dims:
            return super().size(dim)
        name = quoted(e.base(dim))
        return f"sizes[{name}]" if _is_numbered(self.model.dim(dim)) else f"len(labels[{name}])"


def _is_numbered(dim: Dim) -> bool:
    return dim.origin == "rows" or dim.size is not None


class _Reader:
    """Follows the spec's statements, as `specc.data.load_dataset` does."""

    def __init__(self, program: Program, reserved: set[str]) -> None:
        assert program.readable
        self.model, self.folder = program.readable.source, program.readable.folder
        self.names = _Entries(program, self.model, reserved)
        self.gaps = _gaps(self.model)
        self.needed = self._needed(program)
        self.known = {name for name, dim in self.model.dims.items() if dim.labels is not None or dim.origin != "levels"}
        self.out = Writer("    ", "#")

    def _needed(self, program: Program) -> set[str]:
        """The constants and columns that `prepare` reads, and those behind them, behind a size or behind a bound."""
        model = self.model
        needed = {ref.name for ref in (*program.constants, *program.columns)} | model.names_behind(*self.gaps.values())
        for statement in reversed(model.statements):
            match statement:
                case Constant(ref, value) if ref.name in needed and ref.name not in self.folder.settings:
                    needed |= model.names_behind(value)
                case Dim(size=e.Expr() as size):
                    needed |= model.names_behind(size)
                case Table(columns=columns):
                    for column in reversed(columns):
                        needed |= set(column.parts)
                    ends = (end for column in columns if column.ref.name in needed for end in column.bounds or ())
                    needed |= model.names_behind(*ends)
        return needed

    def text(self) -> str:
        out, dims = self.out, self.model.dims.values()
        with out.block("def read_tables():"):
            out.line('"""The CSV files and the constants, checked and encoded as in data.json."""')
            out.line("sizes, labels, constants, columns = {}, {}, {}, {}")
            out.line('data = {"sizes": sizes, "labels": labels, "constants": constants}')
            for dim in dims:
                if dim.labels is not None:
                    out.line(f"labels[{quoted(dim.name)}] = {_listed(dim.labels)}")
            for statement in self.model.statements:
                match statement:
                    case Constant(ref) if ref.name in self.needed:
                        self._constant(statement)
                    case Dim(name, size=e.Expr() as size):
                        out.line(f"{self.names.size(name)} = checked_size({quoted(name)}, {self._computed(size)})")
                    case Table():
                        self._table(statement)
            out.gap()
            self._label_checks()
            for name, count in self.gaps.items():
                message = f"A predictor is missing where {name!r} is observed. Fill it in, or drop those rows."
                with out.block(f"if {self._computed(count)} > 0:"):
                    out.line(f"raise SystemExit({quoted(message)})")
            out.line("sizes.update({dim: len(labels[dim]) for dim in labels})")
            out.line('return data | {"columns": {name: columns[name].tolist() for name in columns}}')
        return quietened(out.text())

    def _constant(self, statement: Constant) -> None:
        name = statement.ref.name
        value = self.folder.settings.get(name, constant(statement.value))
        code = f"float({self._computed(statement.value)})" if value is None else literal(float(value)).text
        self.out.line(f"{self.names.of(name)} = {code}")

    def _computed(self, value: e.Expr) -> str:
        """Code for a number that depends on data alone. What it rests on is written first."""
        if (number := constant(value)) is not None:
            return literal(number).text
        # Lowering keeps only what a density reads, so the number becomes the mean of a prior.
        model, fresh = self.model, self.model.fresh_names()
        span = model.statements[0].span
        result = Define(e.Ref(fresh("result"), (), e.REAL, e.Stage.DATA), value, span)
        reader = Prior(
            e.Ref(fresh("reader"), (), e.REAL, e.Stage.PARAMETER), e.Dist("Normal", (result.ref, e.Const(1))), span
        )
        given = [s for s in model.statements if _is_data(s)]
        dialect = Dialect(frozenset({"Normal"}), checks_arguments=True)
        program = lower(replace(model, statements=(*given, result, reader)), dialect, reports=False)
        printer = ArrayPrinter(program, self.names, NUMPY)
        *earlier, last = program.preparation
        assert isinstance(last, Define)
        for item in earlier:
            write_item(self.out, printer, item)
        return printer.text(last.value, ())

    def _table(self, table: Table) -> None:
        out, name = self.out, quoted(table.name)
        file = quoted(self.folder.files.get(table.name, f"{table.name}.csv"))
        all_optional = table.key is None and all(column.optional for column in table.columns)
        call = f"read_table({file}{', keep_empty_rows=True' if all_optional else ''})"
        out.gap()
        out.line(f"table = {call}")
        if table.key is None:
            out.line(f"sizes[{name}] = len(table)")
        else:
            out.line(f"labels[{name}] = read_keys(table, {quoted(table.key)})")
        for column in table.columns:
            (self._joined if column.parts else self._column)(column)
        out.gap()

    def _joined(self, column: Column) -> None:
        parts = [self.model.columns[name].ref for name in column.parts]
        pairs = ", ".join(f"({self.names.of(part)}, {self._labels(str(part.type.dim))})" for part in parts)
        self.out.line(f"labels[{quoted(column.ref.name)}], {self.names.of(column.ref)} = join_factors({pairs})")

    def _column(self, column: Column) -> None:
        ref, dim = column.ref, column.ref.type.dim
        header, each = quoted(column.header), ""
        if len(ref.dims) > 1:
            pieces = column.header.split(f"{{{ref.dims[1]}}}")
            pattern = "{label}".join(piece.replace("{", "{{").replace("}", "}}") for piece in pieces)
            header = "label" if pattern == "{label}" else f"f{quoted(pattern)}"
            each = f" for label in {self._labels(ref.dims[1])}"
        if dim and dim not in self.known:
            self.known.add(dim)
            headers = f"*({header}{each})" if each else header
            self.out.line(f"labels[{quoted(dim)}] = read_levels(table, {headers}{', exact=True' * column.exact})")
            if order := self.folder.orders.get(dim):
                self.out.line(f"labels[{quoted(dim)}] = in_order(labels[{quoted(dim)}], {_listed(order)})")
        if ref.name not in self.needed:
            return
        arguments = ["table", header]
        if dim:
            arguments.append(self._labels(dim))
        elif ref.type.kind != "real":
            arguments.append(ref.type.kind)
        if column.bounds:
            arguments.append(f"within=({', '.join(map(self._computed, column.bounds))})")
        if column.optional:
            arguments.append("optional=True")
        call = f"{'read_factor' if dim else 'read_numbers'}({', '.join(arguments)})"
        self.out.line(f"{self.names.of(ref)} = {f'np.column_stack([{call}{each}])' if each else call}")

    def _labels(self, dim: str) -> str:
        name = quoted(e.base(dim))
        return f"labels_of(data, {name})" if _is_numbered(self.model.dim(dim)) else f"labels[{name}]"

    def _label_checks(self) -> None:
        named: dict[str, dict[str, None]] = {}
        for use in self.model.label_uses:
            named.setdefault(e.base(use.dim), {}).update(dict.fromkeys(use.labels))
        closed = {e.base(use.dim) for use in self.model.label_uses if use.complete}
        for dim, labels in named.items():
            if self.model.dim(dim).labels is None:
                only = ", only=True" * (dim in closed)
                self.out.line(f"require_labels({quoted(dim)}, {self._labels(dim)}, {_listed(tuple(labels))}{only})")


def _gaps(model: Model) -> dict[str, e.Expr]:
    """For each outcome that an optional column could reach, in how many used cells it does. States are not followed."""
    missing, counts = model.missing_cells(), {}
    for name, observe in model.observations.items():
        reached = missing(observe.dist)
        if reached != NEVER and any(column.optional for column in model.columns_behind(observe.dist).values()):
            counts[name] = reduce_all("sum", reached if observe.used is None else observe.used & reached)
    return counts


def _is_data(statement: Statement) -> bool:
    if isinstance(statement, Recur):
        return statement.states[0].ref.stage is not e.Stage.PARAMETER
    if isinstance(statement, Define):
        return statement.ref.stage is not e.Stage.PARAMETER
    return isinstance(statement, Dim | Table | Constant)


def _listed(labels: tuple[str, ...]) -> str:
    if len(labels) > 5 and labels == tuple(map(str, range(1, len(labels) + 1))):
        return f"[str(label) for label in range(1, {len(labels) + 1})]"
    return f"[{', '.join(map(quoted, labels))}]"
