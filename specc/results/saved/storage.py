"""Saving a fit as netCDF, and opening one."""

from collections.abc import Iterable
from pathlib import Path

import xarray as xr

from specc.arrays import Array
from specc.errors import Span, SpeccError
from specc.files import PathLike, check_fit_destination, check_kind, expanded, explained, write_files
from specc.frontend import restore_spec
from specc.ir import Dataset, Rows
from specc.problem import Problem, fix_parameters
from specc.results.posterior import Posterior
from specc.results.saved.checksums import Damaged, check_contents, check_seal, sealed
from specc.results.saved.record import CHECKSUMS_ATTRIBUTE, FORMAT, FORMAT_ATTRIBUTE, RECORD_ATTRIBUTE, Record


def write_fit(tree: xr.DataTree, path: PathLike, inputs: Iterable[Path]) -> None:
    target = check_fit_destination(path, inputs)
    content = tree.to_netcdf(engine="h5netcdf")  # in memory first: HDF5 does not survive a full disk
    write_files({target: sealed(content)})


def read_fit(path: PathLike) -> Posterior:
    file = expanded(path)
    place = Span(str(file))
    check_kind(file, "saved fit")
    with explained(file, "read"):
        opened = file.open("rb")
    try:
        with opened:
            has_seal = check_seal(opened)
            opened.seek(0)
            with xr.open_datatree(opened, engine="h5netcdf", phony_dims="sort") as tree:
                found = _format(tree, place)
                if not has_seal and (found != 1 or CHECKSUMS_ATTRIBUTE in tree.attrs):
                    check_contents(tree)
                return _posterior(tree, file)
    except Damaged as how:
        advice = "Use another copy, or fit again with 'specc fit SPEC -o FIT.nc'."
        raise SpeccError(f"was damaged or edited after it was saved: {how}. {advice}", place) from None
    except (SpeccError, MemoryError):
        raise
    except Exception:  # HDF5 and its wrappers have no error type of their own for damage
        raise SpeccError(
            "is not a whole saved fit: it is cut short, damaged, or another kind of file. "
            "'specc fit SPEC -o FIT.nc' makes one.",
            place,
        ) from None


def _format(tree: xr.DataTree, place: Span) -> int:
    if FORMAT_ATTRIBUTE not in tree.attrs:
        raise SpeccError("was not saved by specc. Make a fit with 'specc fit SPEC -o FIT.nc'.", place)
    if (found := int(tree.attrs[FORMAT_ATTRIBUTE])) > FORMAT:
        raise SpeccError(f"has the newer format {found}; this specc reads up to {FORMAT}. Update specc.", place)
    return found


def _posterior(tree: xr.DataTree, file: Path) -> Posterior:
    record = Record.model_validate_json(tree.attrs[RECORD_ATTRIBUTE])
    spec = restore_spec(record.spec, record.file, file.parent, record.origins)
    dataset = Dataset({dim: range(1, x + 1) if isinstance(x, int) else tuple(x) for dim, x in record.labels.items()})
    if record.fixed:
        spec = fix_parameters(spec, record.fixed, dataset.labels)
    model = spec.model
    dataset.constants.update({name: record.constants[name] for name in model.constants})
    for name, column in model.columns.items():
        dataset.columns[name] = _array(tree, "constant_data", name, dataset.shape(column.ref.dims))
    for name, table in record.tables.items():
        lines = _array(tree, "source_lines", name, dataset.shape((name,)))
        files = table.files or (table.file,)
        dataset.rows[name] = Rows(table.file, lines, table.dropped, files, table.starts, doubts=table.doubts)
    stats = {str(name): values.to_numpy() for name, values in tree["sample_stats"].data_vars.items()}
    chains, draws = stats["diverging"].shape
    values = {
        name: _array(tree, "posterior", name, (chains, draws, *dataset.shape(prior.ref.dims)))
        for name, prior in model.priors.items()
        if name in model.parameters or name in tree["posterior"].data_vars
    }
    latents = {name: values.pop(name) for name in model.latents if name in values}
    return Posterior(Problem(spec, dataset), values, stats, record.run, latents)


def _array(tree: xr.DataTree, group: str, name: str, shape: tuple[int, ...]) -> Array:
    variable = tree[group].variables[name]
    if variable.shape != shape or variable.dtype.kind not in "biuf":
        raise ValueError(name)
    return variable.to_numpy()
