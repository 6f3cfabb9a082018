"""On random specs, a mean is what `predict` expects of the same rows with that column changed."""

import numpy as np
import pytest

from specc.frontend import parse_spec
from specc.means import marginal_means
from specc.problem import bind
from specc.rebind import new_rows
from specc.reference import DRAW, Named, draw_prior, expectation
from specc.results import Posterior
from support.posteriors import RUN
from support.random_specs import Generator, random_table, seeds

SETTINGS = {"x": 0.4, "f": "q", "flag": 1}


def is_comparable(seed):
    """Latents are drawn, angles have no mean, and new rows bring their own sequences."""
    text = Generator(seed).spec()
    return not (parse_spec(text).model.latents or any(word in text for word in ("VonMises", "Cauchy", "Density")))


def predicted(fitted, rows, name, points):
    """For each part of the outcome, the average over the fitted rows and the draws."""
    rebound = new_rows(fitted, {"row": rows}, {})
    observe, new = rebound.problem.model.observations[name], rebound.points(points, np.random.default_rng(0))
    (evaluator,) = rebound.problem.reference.evaluators(new, [observe.density])
    found, cells = expectation(evaluator, observe), observe.density.dims
    used = fitted.reference.used(fitted.model.observations[name], cells)
    shares = list(found.probabilities.values())[observe.dist.core.family == "Bernoulli" :]
    parts: list[Named] = [*filter(None, [found.mean]), *shares]
    averages = (evaluator.array(x, (DRAW, *cells, *observe.dist.event_dims)).mean(0)[used].mean(0) for x in parts)
    return np.hstack(list(averages))


@pytest.mark.slow
@pytest.mark.parametrize("seed", list(filter(is_comparable, seeds(range(40)))))
def test_means_agree_with_predictions_for_changed_rows(seed):
    text, rows = Generator(seed).spec(), random_table(seed, 12)
    fitted = bind(parse_spec(text), {"row": rows})
    model, points = fitted.model, draw_prior(fitted.reference, 2, np.random.default_rng(seed))
    posterior = Posterior(fitted, {n: x[None] for n, x in points.items()}, {"diverging": np.zeros((1, 2), bool)}, RUN)
    for name, observe in model.observations.items():
        if sum(each.outcomes == observe.outcomes for each in model.observations.values()) > 1:
            continue
        for column in SETTINGS.keys() - model.outcome_columns.keys():
            by = [f"{column}={SETTINGS[column]}"]
            means, _ = marginal_means(posterior, by, name, (), (), (), 0.95, 1)
            expected = predicted(fitted, rows.assign(**{column: SETTINGS[column]}), name, points)
            assert [each["mean"] for each in means.means] == pytest.approx(expected, rel=1e-6, abs=1e-9), (by, text)
