"""What a reader of predictions should know and cannot see in them."""

from collections.abc import Iterator

import numpy as np

from specc.arrays import is_missing
from specc.data import same_spelling, sorted_labels
from specc.ir import Model, Observe, Prior, Stochastic, quoted_expr, refs
from specc.ir import expr as e
from specc.predict.forecasts import unfinished_sequences
from specc.predict.scoring import Scores
from specc.problem import unit_warnings
from specc.rebind import Rebound, leaks_into_scores
from specc.words import first_of


def caveats(rebound: Rebound, wanted: dict[str, Observe], scores: Scores) -> Iterator[str]:
    model, dataset = rebound.problem.model, rebound.problem.dataset
    for name, column in model.columns_behind(*(x for observe in wanted.values() for x in observe.outcomes)).items():
        if is_missing(dataset.columns[name]).all():
            yield f"the column '{column.header}' is absent or empty, so it is predicted and not scored."
    for observe in wanted.values():
        if not observe.dist.proper:
            family = observe.dist.core.family
            yield observe.span.annotate(f"{family} cannot be drawn from, so '{observe.name}' is only scored.")
    for name, logs in scores.log_scores.items():
        if impossible := int(np.isneginf(logs).sum()):
            yield f"the fit rules out {impossible:,} of the given values of '{name}', so the log score is -inf."
    yield from unit_warnings(rebound.problem)
    yield from _leaking(rebound)
    yield from _spelt_otherwise(rebound)
    yield from _about_rows(rebound)
    yield from _unfrozen(rebound)
    yield from unfinished_sequences(rebound, wanted)
    yield from _partly_given(rebound, wanted)
    terms: list[Stochastic] = [*wanted.values()]
    needed = model.names_behind(*(term.dist for term in [*terms, *rebound.unseen.values()]))
    priors = [prior for name, prior in rebound.unseen.items() if name in needed]
    yield from _restarted(rebound, needed)
    yield from _recounted(rebound, [*terms, *priors])
    yield from _reordered(rebound, [term.dist for term in [*terms, *priors]])
    for prior in priors:
        if not prior.dist.discrete:
            yield from _without_population(rebound, prior)
    for term in [*terms, *priors]:
        for dim in term.dist.event_dims[:1]:
            if dim in model.tables and rebound.origins.get(dim, np.zeros(1)).max() < 0:
                yield term.span.annotate(
                    f"this is one draw for all of '{dim}'. The new rows get a new draw, which is not conditional on "
                    "the fitted rows."
                )


def _leaking(rebound: Rebound) -> Iterator[str]:
    for leak in {(leak.observe, leak.reduction): leak for leak in leaks_into_scores(rebound)}.values():
        yield leak.observe.span.annotate(
            f"{leak.cause(rebound.fitted.model)} is computed from the very values of '{leak.column.name}' that are "
            "scored here. Their own outcome leaks into the rows' predictions, so the predictions and scores look too "
            f"good. {leak.cure}"
        )


def _spelt_otherwise(rebound: Rebound) -> Iterator[str]:
    for dim, origins in rebound.origins.items():
        if rebound.fitted.model.dim(dim).origin not in ("levels", "keys"):
            continue
        fitted = {same_spelling(label): label for label in rebound.fitted.dataset.texts(dim)}
        new = (label for label, at in zip(rebound.problem.dataset.texts(dim), origins, strict=True) if at < 0)
        if pairs := [f"'{label}' for '{fitted[key]}'" for label in new if (key := same_spelling(label)) in fitted]:
            yield (
                f"the new rows seem to spell a fitted {dim} in another way: {first_of(pairs, 5)}. It is predicted as "
                f"a new {dim}, of which the fit knows nothing. If it is the same one, spell it as in the fit."
            )


def _about_rows(rebound: Rebound) -> Iterator[str]:
    model, dataset = rebound.problem.model, rebound.problem.dataset
    for name, rows in dataset.rows.items():
        yield from rows.doubts if name in rebound.new_tables else ()
        if name in rebound.new_tables and rows.dropped and (where := model.tables[name].where):
            own = any(isinstance(node, e.Reduce) and node.dim == name for node in model.walk_through(where))
            yield (
                f"the 'where' of '{name}' drops {rows.dropped:,} of the {rows.dropped + len(rows.lines):,} new rows"
                f"{', by their own statistics and not the fitted ones' * own}."
            )
    for name, cell in rebound.overruled.items():
        yield f"the new rows change '{name}'{dataset.place(cell)}, but it keeps its fitted value."


def _unfrozen(rebound: Rebound) -> Iterator[str]:
    """A sum over keys or steps is meant to take in new ones: it looks one up, or adds as many as the row has."""
    model, texts = rebound.fitted.model, []
    for node in rebound.unfrozen:
        if isinstance(node, e.Reduce) and (node.op != "sum" or e.twin(node.dim) in node.dims):
            texts.append(
                f"{quoted_expr(model, node)} is taken over the '{e.base(node.dim)}' of the new data, not of the fit. "
                "So a row's prediction depends on which other rows come with it."
            )
    yield from sorted(texts)


def _partly_given(rebound: Rebound, wanted: dict[str, Observe]) -> Iterator[str]:
    data = rebound.problem.reference.data
    for observe in wanted.values():
        if event := observe.dist.event_dims:
            gaps = data.value(observe.outcomes[0]).map(np.isnan)
            if (gaps.collapse(np.any, event).array != gaps.collapse(np.all, event).array).any():
                yield observe.span.annotate(
                    f"where some values along '{event[0]}' are missing, all are predicted anew: the given ones are "
                    "neither scored nor used to predict the others."
                )


def _restarted(rebound: Rebound, needed: set[str]) -> Iterator[str]:
    model, dataset = rebound.problem.model, rebound.problem.dataset
    carriers = [
        (block.table, block.by, block.span, "'starts'")
        for block in model.recurrences
        if any(state.ref.name in needed for state in block.states)
    ]
    for name, latent in model.latents.items():
        if (chain := latent.chain) and name in needed and model.dim(chain.rows).origin == "rows":
            carriers.append((chain.rows, tuple(refs(chain.dist.args[2])[:1]), latent.span, "the chain's start"))
    for table, by, span, start in carriers:
        if table in rebound.origins:
            seen = np.ones(dataset.size(table), bool)
            for column in by:
                if column.type.dim in rebound.origins and column.name in dataset.columns and column.dims == (table,):
                    seen &= rebound.origins[column.type.dim][dataset.columns[column.name]] >= 0
            if seen.any():
                yield span.annotate(
                    f"the new rows begin at {start}, not where the fitted rows ended. To go on from there, put the "
                    "fitted rows first in the new file."
                )


def _recounted(rebound: Rebound, terms: list[Stochastic]) -> Iterator[str]:
    """New rows are numbered from 1, whichever trials they are."""
    model, found = rebound.problem.model, {}
    new = {dim for dim in rebound.origins if model.dim(dim).origin == "rows"}
    for term in terms:
        for node in model.walk_through(term.dist):
            match node:
                case e.Call("position", (e.Position(dim),)) if e.base(dim) in new:
                    found[f"'index({e.base(dim)})' begins again at 1"] = term.span
                case e.Along("cumsum", _, dim) if e.base(dim) in new:
                    found[f"{quoted_expr(model, node)} begins again"] = term.span
    for text, span in found.items():
        yield span.annotate(
            f"{text} in the new rows, not where the fitted rows ended. To go on from there, put the fitted rows first "
            "in the new file, or give the count a column of its own and refit."
        )


def _reordered(rebound: Rebound, roots: list[e.Dist]) -> Iterator[str]:
    """New levels follow the fitted ones, and new keys come in any order, which `index`, `cumsum` and `lag` can see."""
    model, dataset = rebound.problem.model, rebound.problem.dataset
    counted = set()
    for node in model.walk_through(*roots):
        match node:
            case e.Call("position", (factor,)) if factor.type.dim:
                counted.add(e.base(factor.type.dim))
            case e.Along(op="cumsum", dim=dim) | e.Lag(dim=dim):
                counted.add(e.base(dim))
    for dim in sorted(counted & rebound.origins.keys()):
        origins, labels, kind = rebound.origins[dim], dataset.texts(dim), model.dim(dim).origin
        moved = ((origins >= 0) & (origins != np.arange(len(origins)))).any()
        if moved or (kind == "levels" and labels != sorted_labels(labels)):
            shown = first_of(labels, 12)
            yield (
                f"the spec counts along '{dim}', whose order is now {shown}. If that is not its true order, refit "
                "with all its labels declared."
            )


def _without_population(rebound: Rebound, prior: Prior) -> Iterator[str]:
    model, dataset = rebound.problem.model, rebound.problem.dataset
    for dim in prior.ref.dims:
        new = np.flatnonzero(rebound.origins.get(dim, np.zeros(0)) < 0)
        if new.size and prior.dist.stage < e.Stage.PARAMETER and not _scaled(model, prior, dim):
            labels = first_of([dataset.labels[dim][at] for at in new.tolist()], 5)
            which = "the new rows" if model.dim(dim).origin == "rows" else f"{dim} {labels}"
            yield prior.span.annotate(
                f"the fit has no '{prior.ref.name}' for {which}, and no population to draw it from. It is drawn from "
                "this prior, which learnt nothing from the data."
            )


def _scaled(model: Model, prior: Prior, dim: str) -> bool:
    """Whether it is the standard part of a population that is written out by hand, as in `tau * z`."""
    for node in model.walk_through(*(term.dist for term in model.stochastics)):
        if isinstance(node, e.Call) and node.op == "mul":
            for own, other in (node.args, node.args[::-1]):
                scales = [model.parameters[name] for name in model.names_behind(other) & model.parameters.keys()]
                if scales and prior.ref.name in model.names_behind(own) and all(dim not in s.ref.dims for s in scales):
                    return True
    return False
