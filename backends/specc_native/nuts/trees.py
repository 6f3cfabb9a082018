"""One iteration of NUTS (Hoffman & Gelman 2014), with the multinomial choice and U-turn rule of Betancourt (2017).

The trajectory doubles, forwards or backwards, until it turns back. There is no recursion, but a stack of trees: the
trajectory so far is at the bottom, each new point goes on top, and two trees of one size are merged at once.

A tree is known by three points: its `first`, the `last`, where it grows, and the one `chosen` from it. Points are never
copied. Each counts its `holders`, and is used again when it has none.
"""

from specc_native.machine.assembly import FunctionText
from specc_native.machine.graph import FALSE, TRUE, Value, constant, equal, greater, lesser, select, to_real, unequal
from specc_native.nuts.leapfrog import draw_momentum, leapfrog
from specc_native.nuts.random_numbers import uniform
from specc_native.nuts.records import Struct, Vectors, exp, log, procedure

_DIVERGENT = 1000  # the error in energy beyond which a trajectory is given up


@procedure()
def transition(code: FunctionText, chain: Struct, statistics: Struct) -> None:
    """Moves `chain.current` on."""
    trajectory = _begin_trajectory(code, chain)
    depth, step = code.variable(0, "int"), code.variable(chain.step_size)
    with code.forever() as leave_if:
        leave_if(depth.get() >= chain.max_depth)
        with code.when(uniform(code, chain) < 0.5):
            trajectory.first, trajectory.last = trajectory.last, trajectory.first
            step.set(-step.get())
        leave_if(~_grow_subtree(code, chain, depth.get(), step.get()))
        depth.set(depth.get() + 1)
        leave_if(_merge(code, chain, trajectory, TRUE))

    chain.current = chosen = trajectory.chosen
    statistics.lp, statistics.energy = chosen.log_density, chosen.energy
    statistics.acceptance_rate = chain.acceptance_sum / to_real(chain.steps)
    statistics.step_size, statistics.diverging = chain.step_size, chain.diverged
    statistics.tree_depth, statistics.n_steps = depth.get(), chain.steps


def is_stopped(code: FunctionText, chain: Struct) -> Value:
    """Another thread sets it."""
    word = code.typed(chain.address_of("stop"))
    return unequal(code.instruction(f"load atomic i64, {word} monotonic, align 8", "int"), 0)


def _begin_trajectory(code: FunctionText, chain: Struct) -> Struct:
    with code.loop(0, chain.point_count) as at:
        chain.points[at].holders = 0
    start, trajectory = chain.current, chain.trees[0]
    draw_momentum(code, chain, start)
    chain.start_energy = start.energy
    chain.acceptance_sum, chain.steps, chain.diverged = 0, 0, 0
    _make_leaf(trajectory, start, constant(0))
    return trajectory


def _make_leaf(tree: Struct, point: Struct, log_weight: Value) -> None:
    tree.first = tree.last = tree.chosen = point
    tree.momentum_sum, tree.log_weight = point.momentum, log_weight
    point.holders = 3


def _unheld_point(code: FunctionText, chain: Struct) -> Struct:
    """The first, which is the likeliest to be in the processor's cache."""
    at = code.variable(0, "int")
    with code.forever() as leave_if:
        leave_if(equal(chain.points[at.get()].holders, 0))
        at.set(at.get() + 1)
    return chain.points[at.get()]


@procedure("flag")
def _grow_subtree(code: FunctionText, chain: Struct, depth: Value, step: Value) -> Value:
    """Puts a tree of 2 ** depth points above the trajectory. False if it diverges, or a part of it turns back."""
    top = code.variable(0, "int")
    with code.loop(0, constant(1, "int") << depth) as earlier_leaves:
        _add_leaf(code, chain, chain.trees[top.get()], step)
        with code.when(unequal(chain.diverged, 0) | is_stopped(code, chain)):
            code.give(FALSE)
        top.set(top.get() + 1)
        # As in counting in binary, each trailing 1 is a tree of the top one's size.
        digits = code.variable(earlier_leaves)
        with code.forever() as leave_if:
            leave_if(equal(digits.get() & 1, 0))
            digits.set(digits.get() >> 1)
            top.set(top.get() - 1)
            with code.when(_merge(code, chain, chain.trees[top.get()], FALSE)):
                code.give(FALSE)
    return TRUE


def _add_leaf(code: FunctionText, chain: Struct, top: Struct, step: Value) -> None:
    point = _unheld_point(code, chain)
    leapfrog(code, chain, top.last, point, step)
    log_weight = chain.start_energy - point.energy
    _make_leaf(top[1], point, log_weight)
    chain.steps += 1
    chain.acceptance_sum += exp(lesser(log_weight, 0))
    with code.when(log_weight < -_DIVERGENT):
        chain.diverged = 1


@procedure("flag")
def _merge(code: FunctionText, chain: Struct, older: Struct, favour_newer: Value) -> Value:
    """Takes the tree above it into `older`, and says whether together they turn back."""
    newer = older[1]
    turned = _sum_momenta_and_test(code, chain, older, newer)
    _choose(code, chain, older, newer, favour_newer)
    older.last.holders -= 1
    newer.first.holders -= 1
    older.last = newer.last
    return turned


def _choose(code: FunctionText, chain: Struct, older: Struct, newer: Struct, favour_newer: Value) -> None:
    """Within a subtree, a point's chance is its share of the weight. The trajectory leans away from its start."""
    old, new = older.log_weight, newer.log_weight
    both = greater(old, new) + log(1 + exp(-abs(old - new)))
    older.log_weight = both
    with code.when(uniform(code, chain) < exp(new - select(favour_newer, old, both))):
        older.chosen, newer.chosen = newer.chosen, older.chosen
    newer.chosen.holders -= 1


def _sum_momenta_and_test(code: FunctionText, chain: Struct, older: Struct, newer: Struct) -> Value:
    """A stretch has turned back if the momentum at either end points against the sum of all its momenta.

    Three stretches are tested, as in Stan: both trees together, and each with the nearest point of the other. The last
    two catch an orbit that has come full circle.
    """
    vectors, merged = Vectors(code, chain), older.room_for_sum
    read = [older.first.momentum, older.last.momentum, older.momentum_sum]
    read += [newer.first.momentum, newer.last.momentum, newer.momentum_sum]
    products = [(vectors.new_sum(), vectors.new_sum()) for _ in range(3)]
    with vectors.places() as at:
        old_first, old_last, old_sum, new_first, new_last, new_sum = (vectors.load(each, at) for each in read)
        code.store(merged, at, old_sum + new_sum)
        stretches = [
            (old_first, new_last, old_sum + new_sum),
            (old_first, new_first, old_sum + new_first),
            (old_last, new_last, old_last + new_sum),
        ]
        for (at_start, at_end), (start, end, total) in zip(products, stretches, strict=True):
            at_start.add(start * total)
            at_end.add(end * total)
    older.momentum_sum = merged
    onward = TRUE
    for at_start, at_end in products:
        onward &= (at_start.total() > 0) & (at_end.total() > 0)
    return ~onward
