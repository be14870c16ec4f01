"""The marginals of parameters and Deterministics, as mixtures over the points of a solution."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from bayestwin.density.interface import Parameter
from bayestwin.density.structure import Structure
from bayestwin.derivation.meter import Meter
from bayestwin.derivation.remainder import Remainder
from bayestwin.derivation.rules.rule import Rule, rules_of
from bayestwin.derivation.solution import Precision, Solution
from bayestwin.derivation.threads import in_threads
from bayestwin.derivation.weighing import LARGEST_OF_MANY
from bayestwin.errors import Undefined
from bayestwin.integration.marginals import MarginalTable, of_normals, of_values
from bayestwin.integration.nodes import Weighted

type Tables = dict[str, list[MarginalTable]]

# Bounds on the points at which conditionals are found, which take about this work between them. A
# mixture of normals costs so much for each point and element.
_POINTS, _WORK, _NORMAL_WORK = (256, 2**12), 1.5e8, 300.0
# At the default precision, so many values are drawn in all, within these bounds for one element.
_VALUES, _LEAST_VALUES, _VALUES_EACH = 2**21, 2**13, 2**16
# Costly conditionals are first tried at a fifth of a weighted twin's effective size.
_THINNING = 5
# What a quantity depends on is tried at so many points, with draws of these widths in sds.
_TRIED_POINTS, _SPREADS = 64, np.geomspace(1, 8, 16)
# A finer table of a few elements takes so many times the points and the values.
_FINER = 4
# So many functions of the remainder alone are tabulated on all the points of a quadrature.
_MOST_DIRECT = 64
# Where they cost as much as the density, they take about a second.
_DIRECT_WORK = 5e8
# A table is good to this much in a probability in any case.
_MOST_UNDEFINED = 1e-4


def tabulated(
    solution: Solution,
    variables: Sequence[Parameter],
    precision: Precision,
    rng: np.random.Generator,
    meter: Meter,
    finer: bool = False,
) -> Tables:
    """Each variable is tabulated at the outermost rule that its value depends on."""
    waiting = {each.name: each.size for each in variables}
    meter.now("Tabulating the marginals", 0.0)
    found = _of_the_remainder(solution, waiting)
    if waiting := {name: size for name, size in waiting.items() if name not in found}:
        found |= _under_conditionals(solution, waiting, precision, rng, meter, finer)
    return found


def _determined_by(part: Remainder, structure: Structure, sizes: dict[str, int]) -> dict[str, int]:
    gone = np.setdiff1d(np.arange(part.whole.size), part.columns)
    return {name: size for name, size in sizes.items() if not structure.depends(name, gone)}


def _unmoved(solution: Solution, sizes: dict[str, int]) -> dict[str, int]:
    """Those that no draw of the rules' variables changes, even far out in their conditionals."""
    remainder, rng = solution.remainder, np.random.default_rng(0)
    evaluate = remainder.structure().values(list(sizes))
    points = remainder.filled(solution.smaller(_TRIED_POINTS).rows)
    before, draws = evaluate(points), len(_SPREADS)
    for rule in reversed(rules_of(remainder)):
        scores = rng.standard_normal((len(points), draws, len(rule.removed)))
        scores *= np.resize(_SPREADS, (len(points), draws, 1))
        points = rule.completed(points, rule.given(points).from_scores(scores.clip(-5, 5)))
        draws = 1
    return {
        name: sizes[name]
        for name, a, b in zip(sizes, before, evaluate(points), strict=True)
        if np.array_equal(a.repeat(len(_SPREADS), axis=0), b)
    }


def _of_the_remainder(solution: Solution, sizes: dict[str, int]) -> Tables:
    """The tables of those variables that the solution's own points determine."""
    remainder, is_quadrature = solution.remainder, solution.effective_size is None
    whole, structure = remainder.whole, remainder.structure()
    direct = _determined_by(remainder, structure, sizes)
    # Without a graph, any derived quantity may depend on all, and takes a run of the whole model.
    opaque = {n: size for n, size in sizes.items() if n not in whole.spans}
    opaque = opaque if whole.structure() is None else {}
    if is_quadrature and rules_of(remainder):
        if few := {name: size for name, size in opaque.items() if size <= _MOST_DIRECT}:
            direct |= _unmoved(solution, few)
        totals = np.cumsum(ordered := sorted(direct.values()))
        largest = max(
            (s for s, t in zip(ordered, totals, strict=True) if t <= _MOST_DIRECT), default=0
        )
        direct = {name: size for name, size in direct.items() if size <= largest}
    groups = [(list(direct), solution.points)]
    affordable = int(max(_DIRECT_WORK / (structure.work + 1), _POINTS[1]))
    costly = [name for name in direct if name in opaque]
    if costly and is_quadrature and len(solution.points) > 2 * affordable:
        cheap = [name for name in direct if name not in costly]
        groups = [(cheap, solution.points), (costly, solution.smaller(affordable))]
    found: Tables = {}
    for names, points in (group for group in groups if group[0]):
        evaluate, blocks = structure.values(names), remainder.batches(len(points), 4 * whole.size)
        values = [evaluate(remainder.filled(points.rows[rows])) for rows in blocks]
        found |= _of_values(names, values, points)
    return found


def _under_conditionals(
    solution: Solution,
    waiting: dict[str, int],
    precision: Precision,
    rng: np.random.Generator,
    meter: Meter,
    finer: bool,
) -> Tables:
    remainder = solution.remainder
    effort, times = min((Precision.sds / precision.sds) ** 2, 4), _FINER if finer else 1
    each = remainder.work + _NORMAL_WORK * sum(waiting.values())

    def on_points(count: float) -> Tables:
        made: Tables = {}
        points = solution.smaller(int(count))
        points = points.at(remainder.filled(points.rows))
        for rule in reversed(rules_of(remainder)):
            left = {name: size for name, size in waiting.items() if name not in made}
            own = _determined_by(rule.base, remainder.structure(), left)
            meter.now("Tabulating the marginals", len(points) * each)
            goes_on = len(made) + len(own) < len(waiting)
            tables, points = _given(rule, points, own, goes_on, effort, times, rng, meter)
            made |= tables
            if not goes_on:
                break
        return made

    count = times * effort * _WORK / each
    if not (size := solution.effective_size):
        return on_points(np.clip(count, _POINTS[0], times * _POINTS[1]))
    # Where the conditionals change little with the point, a few points give the same error.
    if count < size and _is_worth(tables := on_points(size / _THINNING), size):
        return tables
    return on_points(2 * size)


def _is_worth(tables: Tables, size: float) -> bool:
    """Whether the measured errors are no larger than so many independent draws would show."""
    marginals = [each for own in tables.values() for each in own if each.distribution.std() > 0]
    errors = [max(t.mean_se, 2**0.5 * t.sd_se) / t.distribution.std() for t in marginals]
    return max(errors, default=0) * size**0.5 < LARGEST_OF_MANY


def of_draws(
    solution: Solution,
    values_at: Callable[[np.ndarray, np.random.Generator], list[np.ndarray]],
    names: list[str],
    rng: np.random.Generator,
) -> Tables:
    """The tables of variables that can only be drawn, from points of the remainder."""
    points = solution.smaller(int(max(_POINTS[1], 2 * (solution.effective_size or 0))))
    count = np.clip(10 * _WORK / solution.remainder.work, _LEAST_VALUES, 2 * _VALUES_EACH)
    points = points.at(points.rows.repeat(int(count / len(points)) + 1, axis=0))
    blocks = solution.remainder.batches(len(points), solution.remainder.whole.size)
    return _of_values(names, [values_at(points.rows[rows], rng) for rows in blocks], points)


def _given(
    rule: Rule,
    points: Weighted,
    sizes: dict[str, int],
    goes_on: bool,
    effort: float,
    times: int,
    rng: np.random.Generator,
    meter: Meter,
) -> tuple[Tables, Weighted]:
    """The tables of these variables, and the points with the rule's variables drawn.

    A variable that is normal given a point is exact there. The others are evaluated at stratified
    draws from the conditional.
    """
    normal = [name for name in sizes if name in rule.normal]
    drawn = [name for name in sizes if name not in normal]
    width = max(sum(sizes[name] for name in drawn), points.rows.shape[1])
    total = times * min(effort * _VALUES / width, _VALUES_EACH) * bool(drawn or goes_on)
    # An even number, as they come in antithetic pairs.
    draws = 2 * int(
        np.ceil(max(total, bool(total) * max(effort, 0.5) * _LEAST_VALUES) / len(points) / 2)
    )
    evaluate = rule.structure().values(drawn) if drawn else lambda points: []
    seed = int(rng.integers(2**62))
    all_scores = _stratified(points, draws, len(rule.removed), seed) if draws else None
    is_discrete = set(rule.variables) <= set(rule.whole.discrete)

    def at(rows: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray], np.ndarray]:
        conditional = rule.given(here := points.rows[rows])
        pairs = rule.moments(normal, here, conditional) if normal else {}
        if all_scores is None:
            x = np.empty((len(rows), 0, len(rule.removed)))
        else:
            x = conditional.from_scores(all_scores[rows].astype(float))
        values = evaluate(rule.completed(here, x)) if drawn else []
        # A few discrete columns are cheap to keep whole, so that each state keeps its probability.
        kept = x if is_discrete and len(rule.removed) < 4 else x[:, : max(2**10 // len(points), 1)]
        return [np.stack(pairs[name], axis=1) for name in normal], values, kept

    batches = list(rule.batches(len(points), rule.work + 20 * draws * width))
    parts = []
    for start in range(0, len(batches), 16):
        with meter.timing(sum(map(len, batches[start : start + 16])) * rule.work):
            parts += in_threads(at, batches[start : start + 16])
    moments, values, x = zip(*parts, strict=True)
    tables = (
        _of_values(drawn, values, points.at(np.empty((len(points) * draws, 0)))) if drawn else {}
    )
    scores = (
        _stratified(Weighted.equal(np.empty((1, 0))), 2 * len(points), 1, seed)
        .ravel()[: len(points)]
        .astype(float)
    )
    for name, pairs in zip(normal, zip(*moments, strict=True), strict=True):
        by_element = np.concatenate(pairs).transpose(2, 1, 0)
        tables[name] = [of_normals(means, sds, points, scores) for means, sds in by_element]
    return tables, _merged(rule, points, np.concatenate(x), rng) if goes_on else points


def _merged(rule: Rule, points: Weighted, x: np.ndarray, rng: np.random.Generator) -> Weighted:
    """The points with their draws. Equal ones are merged, and light ones are thinned."""
    numbered = np.c_[np.arange(len(points)).repeat(x.shape[1]), x.reshape(-1, x.shape[2])]
    distinct, counts = np.unique(numbered, axis=0, return_counts=True)
    # Systematic in the order of the states, so that each keeps its probability.
    order = np.lexsort(distinct.T)
    rows, x = distinct[order, 0].astype(int), distinct[order, None, 1:]
    weights = points.weights[rows] * counts[order] / counts.sum() * len(points)
    chance = np.minimum(weights * max(4 * len(points), _POINTS[1]), 1)
    kept = np.diff(np.floor(chance.cumsum() + rng.random()), prepend=0) > 0
    rows, weights = rows[kept], (weights / chance)[kept]
    filled = rule.completed(points.rows[rows], x[kept])
    return Weighted(filled, weights / weights.sum(), points.replicate[rows])


def _of_values(names: list[str], blocks: Sequence[list[np.ndarray]], points: Weighted) -> Tables:
    """From blocks of the points, each with the values (point, element) of each variable."""
    found = {}
    for name, parts in zip(names, zip(*blocks, strict=True), strict=True):
        values = np.concatenate([part.T for part in parts], axis=1)
        if (share := (np.isnan(values) @ points.weights).max(initial=0)) > _MOST_UNDEFINED:
            fault = Undefined(
                f"the Deterministic {name} is not a number on {100 * share:.2g}% of the posterior, "
                "so it has no distribution; define it everywhere, or leave it out with `var_names`"
            )
            fault.name = name
            raise fault
        found[name] = in_threads(lambda x: of_values(x, points), values)
    return found


def _stratified(points: Weighted, draws: int, columns: int, seed: int) -> np.ndarray:
    """Normal scores (point, draw, column) in antithetic pairs.

    In each column, the draws of a point have one stratum each, and the points of a replicate share
    out each stratum by their weights. A random turn makes each place uniform.
    """
    rng, half = np.random.default_rng(seed), draws // 2
    within = np.empty((len(points), half, columns), np.float32)
    for each in np.unique(points.replicate):
        rows = np.flatnonzero(points.replicate == each)
        order = rng.permuted(np.tile(rows[:, None], columns), axis=0)
        shares = points.weights[order] / points.weights[rows].sum()
        places = (shares.cumsum(axis=0) - shares / 2)[:, None] + rng.random((half, columns))
        within[order[:, None], np.c_[:half], np.arange(columns)] = places % 1
    levels = rng.permuted((np.c_[:half].astype(np.float32) + within) / draws, axis=1)
    scores = special.ndtri(levels.clip(1e-9))
    scores *= rng.choice(np.array([-1, 1], np.float32), scores.shape)
    return np.concatenate([scores, -scores], axis=1)
