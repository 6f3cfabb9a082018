"""A fit as an ArviZ DataTree, which is also the layout of the saved file."""

from collections.abc import Mapping, Sequence
from math import prod

import numpy as np
import xarray as xr

from specc.arrays import Array, rows_of
from specc.ir.expr import Dims, Ref, base
from specc.problem import Problem
from specc.results.posterior import Posterior
from specc.results.saved.checksums import content_checksums
from specc.results.saved.record import CHECKSUMS_ATTRIBUTE, FORMAT, FORMAT_ATTRIBUTE, RECORD_ATTRIBUTE, Record

Variables = dict[str, tuple[Dims, Array]]


def as_tree(posterior: Posterior) -> xr.DataTree:
    """A derived value past `limits.STORED_CELLS` is left out; commands compute it when they need it."""
    problem, model, dataset = posterior.problem, posterior.problem.model, posterior.problem.dataset
    columns = {name: (model.columns[name].ref.dims, values) for name, values in dataset.columns.items()}
    groups = {
        "posterior": _group(dataset.labels, _draws(posterior), posterior.shape),
        "sample_stats": _group(dataset.labels, {name: ((), x) for name, x in posterior.stats.items()}, posterior.shape),
        "log_likelihood": _log_likelihood(posterior),
        "observed_data": _group(dataset.labels, _observed(problem)),
        "constant_data": _group(dataset.labels, columns),
        "source_lines": _group(dataset.labels, {name: ((name,), rows.lines) for name, rows in dataset.rows.items()}),
    }
    root = xr.Dataset(attrs={FORMAT_ATTRIBUTE: FORMAT, RECORD_ATTRIBUTE: Record.of(posterior).model_dump_json()})
    tree = xr.DataTree.from_dict({"/": root} | {name: group for name, group in groups.items() if group.data_vars})
    tree.attrs[CHECKSUMS_ATTRIBUTE] = content_checksums(tree)
    return tree


def _draws(posterior: Posterior) -> Variables:
    """A categorical latent holds positions among its labels, counted from 0."""
    model = posterior.problem.model
    draws = {name: (prior.ref.dims, posterior.values[name]) for name, prior in model.parameters.items()}
    for ref in (named.ref for named in (model.latents | model.reports).values()):
        if posterior.is_storable(ref.dims):
            draws[ref.name] = ref.dims, posterior.evaluate(ref, ref.dims)
    return draws


def _log_likelihood(posterior: Posterior) -> xr.Dataset:
    """All of it or nothing, because ArviZ would take a part for the whole."""
    problem, reference = posterior.problem, posterior.problem.reference
    layout = reference.pointwise(rows_of(posterior.values, (0, slice(1))))
    if not all(posterior.is_storable(part.dims) for part in layout.values()):
        return xr.Dataset()
    values = posterior.collect(lambda points: {n: part.values for n, part in reference.pointwise(points).items()})
    variables: Variables = {}
    labels = dict(problem.dataset.labels)
    for name, part in layout.items():
        shape = problem.dataset.shape(part.dims)
        if len(part.cells) == prod(shape):
            variables[name] = part.dims, values[name].reshape(posterior.shape + shape)
        else:  # missing and masked cells are no observations, so the used ones get an axis of their own
            labels[f"{name}.cell"] = part.labels(problem.dataset)
            variables[name] = (f"{name}.cell",), values[name]
    return _group(labels, variables, posterior.shape)


def _observed(problem: Problem) -> Variables:
    observed = {}
    for name, observe in problem.model.observations.items():
        for position, outcome in enumerate(observe.outcomes):
            key = f"{name}_{outcome.name if isinstance(outcome, Ref) else position + 1}" if position else name
            observed[key] = outcome.dims, problem.evaluate(outcome)
    return observed


def _group(
    labels: Mapping[str, Sequence[str] | range], variables: Variables, sample_shape: tuple[int, ...] = ()
) -> xr.Dataset:
    leading = dict(zip(("chain", "draw"), map(np.arange, sample_shape), strict=False))
    coordinates = dict(leading)
    axes: dict[str, str] = {}
    for dim in (dim for dims, _ in variables.values() for dim in dims):
        # A spec keeps values and dimensions apart, but netCDF has one name space for both.
        axes[dim] = f"{dim}.dim" if dim in variables or dim in ("chain", "draw") else dim
        coordinates[axes[dim]] = np.array(labels[base(dim)])
    labelled = {name: ((*leading, *map(axes.get, dims)), values) for name, (dims, values) in variables.items()}
    return xr.Dataset(labelled, coordinates)
