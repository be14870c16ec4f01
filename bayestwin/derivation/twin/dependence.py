"""The test of dependence that a twin keeps when it is stored without its model.

The normal scores of a few parameters, and averages of those of the others, are mapped to
uncorrelated scores. The map is fitted to the twin's own points, so it has a Monte Carlo error.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from bayestwin.density.interface import Parameter
from bayestwin.density.matching import by_variable
from bayestwin.derivation.deriving import Derivation
from bayestwin.derivation.twin.tables import table_from, thinned
from bayestwin.derivation.weighing import measured_size
from bayestwin.errors import InputError
from bayestwin.integration.joint_scores import JointScores, Residuals, with_distances
from bayestwin.integration.marginals import WithAtoms
from bayestwin.integration.nodes import Weighted
from bayestwin.results.twin import Dependence, ScoreStep

# The map takes at most so many quantities. Its matrices grow with the square of that.
_MOST_QUANTITIES = 32
# The points take at most this work, which is a few seconds, and hold at most so many numbers.
_POINTS, _WORK, _NUMBERS = 2**15, 3e9, 2**25
# With fewer effective points, the map's own error would stand in the way of a usual fit's pass.
_LEAST_SIZE = 1500
# Each score is blurred by this much, so that no ridge is thinner than a table's knots resolve.
_BLUR = 0.05
# The last step of the map is fitted after its tables are thinned, so they may be this coarse.
_COARSE = 0.01
# A table knows little beyond this score, which one draw in 30,000 passes.
_FARTHEST = 4.0

# The values of one element, or of several on the last axis.
type Elements = Callable[[Sequence[str]], np.ndarray]


def dependence_of(
    derivation: Derivation, variables: Sequence[Parameter], marginals: Mapping[str, Any]
) -> Dependence | None:
    """Among the elements of these parameters. None if there is one, or the points cost too much."""
    varying = {v.name: own for v in variables if (own := [e for e in v.elements if e in marginals])}
    remainder, rng = derivation.solution.remainder, np.random.default_rng([derivation.seed, 4])
    count = int(min(_POINTS, _WORK / (remainder.work + 1), _NUMBERS / (remainder.whole.size + 1)))
    if sum(map(len, varying.values())) < 2 or count < _LEAST_SIZE:
        return None
    singles, averaged = _chosen(varying)
    points = _points(derivation, count)
    column = {e: (at, i) for at, v in enumerate(variables) for i, e in enumerate(v.elements)}

    def quantities(rows: np.ndarray) -> np.ndarray:
        values = derivation.values([each.name for each in variables], points.rows[rows], rng)

        def elements(names: Sequence[str]) -> np.ndarray:
            return values[column[names[0]][0]][:, [column[name][1] for name in names]]

        return _quantities(elements, marginals, singles, averaged, rng)

    with np.errstate(all="ignore"):
        blocks = np.array_split(np.arange(len(points)), len(points) * len(column) // 2**21 + 1)
        X = np.concatenate([quantities(rows) for rows in blocks])
    names = [*singles, *(f"the {what} of {n}" for n in averaged for what in ("mean", "scatter"))]
    fitted = JointScores.of_points(names, X, points.weights)
    steps = [_stored(step) for step in fitted.steps[:-1]]
    Z = _scores_from(fitted.names, steps)(X)
    steps.append(_stored(last := Residuals.of(Z, points.weights, 0.0)))
    Z = last(Z)
    tested = np.c_[Z, np.square(Z), Z * np.roll(Z, 1, axis=1)]
    if (size := min(points.effective_size, measured_size(points.at(tested)))) < _LEAST_SIZE:
        return None
    return Dependence(
        singles=tuple(singles),
        averaged=tuple(averaged),
        names=fitted.names,
        steps=tuple(steps),
        effective_size=float(round(size)),
    )


@dataclass(frozen=True, eq=False)
class StoredScores:
    """The `normal_scores` of a stored twin. A variable's varying entries lie on its last axis."""

    dependence: Dependence
    marginals: Mapping[str, Any]

    def __call__(self, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
        kept, members = self.dependence, by_variable(self.marginals)
        position = {name: at for names in members.values() for at, name in enumerate(names)}

        def elements(names: Sequence[str]) -> np.ndarray:
            if (stem := names[0].partition("[")[0]) not in values:
                raise InputError(f"the scores need draws of {stem}")
            x = np.asarray(values[stem], float)
            return (x[..., None] if names[0] == stem else x)[..., [position[n] for n in names]]

        averaged = {v: [e for e in self.marginals if e.startswith(f"{v}[")] for v in kept.averaged}
        # The same draws must get the same scores.
        first = elements([*kept.singles, *(own[0] for own in averaged.values())][:1])
        rng = np.random.default_rng([*first.ravel()[:16].view(np.uint64), first.size])
        X = _quantities(elements, self.marginals, kept.singles, averaged, rng)
        Z = _scores_from(kept.names, kept.steps)(X)
        return dict(zip(kept.names, np.moveaxis(Z, -1, 0), strict=True))


def _chosen(varying: Mapping[str, list[str]]) -> tuple[list[str], dict[str, list[str]]]:
    """The smallest variables whole. Each other gets two averages, and its share of the room."""
    names = sorted(varying, key=lambda name: len(varying[name]))
    singles: list[str] = []
    while names:
        large = sum(min(len(varying[name]), 3) for name in names[1:])
        if len(singles) + len(varying[names[0]]) + min(large, 12) > _MOST_QUANTITIES:
            break
        singles += varying[names.pop(0)]
    room = _MOST_QUANTITIES - len(singles)
    averaged = {n: varying[n] for n in [n for n in names if len(varying[n]) > 3][: room // 3]}
    for own in averaged.values():
        # Neighbours are the likeliest to depend on each other.
        middle, pairs = len(own) // 2, min(room // len(averaged) - 2, len(own) - 2, 4)
        singles += [own[0], own[1], own[middle], own[middle + 1]][:pairs]
    return singles, averaged


def _points(derivation: Derivation, count: int) -> Weighted:
    """About so many. A point that is repeated gets other draws from its conditionals."""
    points = derivation.solution.smaller(count)
    times = max(count // len(points), 1) if not derivation.solution.effective_size else 1
    return points.at(points.rows.repeat(times, axis=0))


def _quantities(
    elements: Elements,
    marginals: Mapping[str, Any],
    singles: Sequence[str],
    averaged: Mapping[str, Sequence[str]],
    rng: np.random.Generator,
) -> np.ndarray:
    def scores(names: Sequence[str]) -> np.ndarray:
        pairs = zip(names, np.moveaxis(elements(names), -1, 0), strict=True)
        return np.stack([_score(marginals[name], x, rng) for name, x in pairs], axis=-1)

    found = [scores([name])[..., 0] for name in singles]
    for own in map(scores, averaged.values()):
        found += own.mean(axis=-1), own.std(axis=-1)
    return np.stack(found, axis=-1)


def _score(marginal: Any, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A discrete value gets a random place within its mass."""
    if isinstance(marginal, WithAtoms):
        z = special.ndtri((marginal.cdf(x) - rng.random(x.shape) * marginal.pmf(x)).clip(0, 1))
    else:
        z = marginal.score(x)
    blurred: np.ndarray = z.clip(-_FARTHEST, _FARTHEST) + _BLUR * rng.standard_normal(x.shape)
    return blurred


def _stored(step: Any) -> ScoreStep:
    if isinstance(step, list):
        return ScoreStep(tables=tuple(thinned(table, _COARSE)[0] for table in step))
    if not isinstance(step, Residuals):
        return ScoreStep()
    # The matrix is triangular.
    rows = tuple(_short(row[at:]) for at, row in enumerate(step.matrix))
    return ScoreStep(centre=_short(step.centre), matrix=rows)


def _scores_from(names: tuple[str, ...], steps: Sequence[ScoreStep]) -> JointScores:
    def restored(step: ScoreStep) -> Any:
        if step.tables:
            return [table_from(table) for table in step.tables]
        if not step.centre:
            return with_distances
        matrix = np.array([(0.0,) * at + row for at, row in enumerate(step.matrix)])
        return Residuals(np.array(step.centre), matrix, np.zeros(len(matrix)))

    return JointScores(names, tuple(map(restored, steps)))


def _short(values: np.ndarray) -> tuple[float, ...]:
    """The blur keeps every residual above 0.05 sd, so four decimals lose under 0.001 of one."""
    return tuple(values.round(4).tolist())
