"""`Markov(start, T, group=subject)`: the distribution of a hidden state that moves from row to row."""

from specc.frontend.phrases import Arguments, Phrase, Site, group_column
from specc.ir import Chain, constant, walk
from specc.ir.expr import Dist, Expr, Position, base, expand, take, twin, without

_USAGE = "state[trial] ~ Markov(start, T, group=subject)"


def markov(arguments: Arguments, site: Site) -> Dist:
    owner = arguments.owner
    if not site.is_prior:
        raise owner.error(
            f"Markov describes a hidden state, as in '{_USAGE}'. For states that were observed, read the previous "
            "one with lag() and use Categorical."
        )
    if len(site.dims) != 1:
        raise owner.error(
            f"a Markov chain runs along one dimension, the rows: '{_USAGE}'. group= gives each subject a chain."
        )
    (rows,), phrases = site.dims, arguments.bind(["start", "T"], by_name=["group", "over"])
    start, transitions = phrases["start"].number(), phrases["T"].number()
    over = _states(phrases, transitions, rows)
    if over not in start.dims:
        start = take(start, {twin(over): Position(over)})
    if twin(over) in start.dims or (start.dims and over not in start.dims):
        raise phrases["start"].error(
            f"Markov's start needs one probability for each '{over}', but this has [{', '.join(start.dims)}]."
        )
    hint = " For a chain in each block of each subject, declare a column such as 'run: joined(subject, block)'."
    group = group_column(phrases.get("group"), rows, hint)
    return Chain(rows, over, expand(start, [over]), transitions, group).dist


def check_alone(dist: Dist, phrase: Phrase) -> None:
    """Neither bounds nor a mixture of chains can be summed out row by row."""
    for chain in (part for part in walk(dist) if isinstance(part, Dist) and part.family == "Markov"):
        if chain is not dist or _has_mixed_groups(chain):
            raise phrase.error(
                "Markov must be the whole distribution, without bounds, 'if' or Mixture. Put what differs into its "
                "start and T."
            )


def _has_mixed_groups(chain: Dist) -> bool:
    """An `if` between two chains joins their arguments, which is no grouping unless both had the same kind."""
    return not chain.args[2].type.dim and constant(chain.args[2]) is None


def _states(phrases: dict[str, Phrase], transitions: Expr, rows: str) -> str:
    options = [dim for dim in without(transitions.dims, [rows]) if dim == base(dim) and twin(dim) in transitions.dims]
    over = base(phrases["over"].dimension()) if "over" in phrases else next(iter(options), None)
    if over not in options or over is None:
        raise phrases["T"].error(
            "Markov's T must be a matrix with the states and their twin: T[s, s'] is the probability of going from "
            f"s to s'. This has [{', '.join(transitions.dims)}]."
        )
    return over
