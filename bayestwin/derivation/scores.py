"""The map from a model's draws to scores that are independent N(0, 1) if the draws are right."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np

from bayestwin.density.interface import Density, Parameter
from bayestwin.derivation.rules.rule import rules_of
from bayestwin.derivation.solution import Solution
from bayestwin.derivation.threads import in_threads
from bayestwin.errors import InputError
from bayestwin.integration.joint_scores import JointScores

# Decorrelating k scores by n draws makes a variance too large by k/n. This keeps that under 1%.
_DRAWS_PER_SCORE, _MOST_FEATURES = 100, 14


class NormalScores:
    """The scores of what is left, and of each rule's variables given those outside that rule.

    The first are uncorrelated and close to normal. The others are exact.
    """

    def __init__(self, solution: Solution) -> None:
        self._solution, self._remainder = solution, solution.remainder
        self._density = solution.remainder.whole

    def __call__(self, values: Mapping[str, Any]) -> dict[str, np.ndarray]:
        """Each variable has leading batch axes. A draw outside the support scores nan."""
        parameters, structure = self._density.parameters, self._remainder.structure()
        if missing := [each.name for each in parameters if each.name not in values]:
            raise InputError(f"the scores need draws of {', '.join(missing)}")
        first = next(each for each in parameters if each.size)
        batch = batch_of(first, np.shape(values[first.name]))
        with np.errstate(all="ignore"):
            points = np.array(self._density.unconstrain(values))
            is_possible = np.isfinite(points).all(axis=1)
            if len(columns := np.flatnonzero(self._density.discrete_columns)):
                states = points[:, columns]
                is_possible &= (states == np.clip(states.round(), *structure.ranges(columns))).all(
                    1
                )
            points[~is_possible] = structure.example
            scores = self._of_points(points)
        return {name: np.where(is_possible, z, np.nan).reshape(batch) for name, z in scores.items()}

    def _of_points(self, points: np.ndarray) -> dict[str, np.ndarray]:
        # Ties are broken at random, and the same draws must get the same scores.
        seed = points.ravel()[-64:].view(np.uint64)
        names = column_names(self._density)
        found: dict[str, np.ndarray] = {}
        if self._remainder.size:
            features = self._features(points[:, self._remainder.columns])
            z = self._of_remainder(np.column_stack([*features.values()]))
            found |= dict(zip(self._of_remainder.names, z.T, strict=True))
        for rule in reversed(rules_of(self._remainder)):
            scores = np.empty((len(points), len(rule.removed)))

            def fill(rows: np.ndarray, rule: Any = rule, scores: np.ndarray = scores) -> None:
                rng = np.random.default_rng([*seed, rows[0, 0], rule.removed[0]])
                x = points[rows[..., None], rule.removed]
                scores[rows] = rule.to_scores(points[rows[:, 0]], x, rng)

            in_threads(fill, rule.sharing(points))
            pairs = zip(rule.removed, scores.T, strict=True)
            found |= {names[at]: z for at, z in pairs if not np.isnan(z).all()}
        return found

    @cached_property
    def _of_remainder(self) -> JointScores:
        points = self._solution.points
        features = self._features(points.rows)
        return JointScores.of_points(
            list(features), np.column_stack([*features.values()]), points.weights
        )

    def _features(self, U: np.ndarray) -> dict[str, np.ndarray]:
        """Each column, unless there are too many to decorrelate by the draws that the twin has.

        Then they are the columns of the smallest variables, the mean of each other variable, and
        the log density, which falls wherever a dependence is lost.
        """
        remainder, size = self._remainder, self._solution.effective_size
        names = np.array(column_names(self._density))[remainder.columns].tolist()
        if not size or remainder.size <= size / _DRAWS_PER_SCORE:
            return dict(zip(names, U.T, strict=True))
        found: dict[str, np.ndarray] = {}
        for name in reversed(remainder.by_size(remainder.names)):
            span = remainder.spans[name]
            if len(found) + len(span) <= _MOST_FEATURES // 2:
                found |= {names[at]: U[:, at] for at in span}
            elif len(found) < _MOST_FEATURES:
                found[f"the mean of {name}"] = U[:, span].mean(axis=1)
        return found | {"the log density": remainder.log_density(U).clip(-1e100)}


def batch_of(parameter: Parameter, shape: tuple[int, ...]) -> tuple[int, ...]:
    """The leading axes. The entries may keep their own axes, or lie flat on the last one."""
    leading = len(shape) - len(parameter.shape)
    return shape[:leading] if shape[leading:] == parameter.shape else shape[:-1]


def column_names(density: Density) -> list[str]:
    """A column is named as its element, unless a transform leaves fewer columns than elements."""
    names: list[str] = []
    for each, count in zip(density.parameters, density.widths, strict=True):
        free = (f"free coordinate {at} of {each.name}" for at in range(count))
        names += each.elements if count == each.size else free
    return names
