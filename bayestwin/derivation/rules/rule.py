"""What every rule is: a smaller density, with the conditional of the variables that it removed."""

from __future__ import annotations

from abc import abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, Protocol, cast

import numpy as np
from scipy import sparse

from bayestwin.density.interface import Capability
from bayestwin.density.structure import Structure, components_of
from bayestwin.derivation.remainder import Remainder
from bayestwin.errors import NotDerivable
from bayestwin.integration.nodes import Weighted
from bayestwin.results.derivation import Step

type Names = Sequence[str]


class Conditional(Protocol):
    """p(x | the rest) at each row of some points, for the removed columns x in ascending order.

    `centre` (row, column) is a point of high density, and `log_volume` is −log p(centre | rest).
    `rounding` bounds the error of `log_volume`. It is infinite where that is not known.
    """

    centre: np.ndarray
    log_volume: np.ndarray
    rounding: np.ndarray

    def from_scores(self, scores: np.ndarray) -> np.ndarray:
        """The x (row, draw, column) that independent standard normal scores map to."""

    def to_scores(self, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The inverse of `from_scores`. Ties of discrete values are broken at random."""

    def probes(self, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """An x near that of these scores, and log p(x | rest) − log p(centre | rest) at it."""


@dataclass(frozen=True)
class Correction:
    """What a rule adds to the log evidence, to its error, and to the error of a probability."""

    log_weight: float = 0.0
    nats: float = 0.0
    probability: float = 0.0


class MissedModes(NotDerivable):
    """A rule cannot take its variables, as they have other modes, near these `points`."""

    points: np.ndarray


class Rule(Remainder):
    """p(rest) = ∫ p(x, rest) dx = p(centre, rest)/p(centre | rest), where p is the `base`.

    A rule writes `matches`, `given` and `step`, and is listed in `RULES`. It removes the
    `variables`, whose columns are the `removed` ones.
    """

    name: ClassVar[str]
    # About how many evaluations of the base one evaluation takes.
    evaluations: float = 2.0
    # Whether it is exact at every point, and so needs no `refine`.
    is_closed_form = True

    def __init__(self, base: Remainder, variables: Names) -> None:
        self.base, self.removed = base, base.columns_of(variables)
        self.variables = tuple(name for name in base.names if name in variables)
        left = [name for name in base.names if name not in variables]
        structure = cast(Structure, _StructureLeft(base.structure(), self.removed))
        super().__init__(base.whole, structure, left)

    @classmethod
    @abstractmethod
    def matches(cls, base: Remainder) -> Iterator[Names]:
        """The sets of variables that this rule can remove."""

    @classmethod
    def obstacle(cls, base: Remainder, name: str) -> str | None:
        """Why this rule does not take the variable, if it is of the kind that the rule is for."""
        return None

    @abstractmethod
    def given(self, points: np.ndarray) -> Conditional: ...

    @abstractmethod
    def step(self) -> Step:
        """What was done, as data."""

    def to_scores(self, points: np.ndarray, x: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """Of x (row, draw, column). They need less accuracy than the evidence does."""
        return self.given(points).to_scores(x, rng)

    def start_near(self, point: np.ndarray) -> None:
        """Become quicker to evaluate near this point."""

    def refine(self, draws: Weighted, nats: float, rng: np.random.Generator) -> Correction:
        """Become accurate to `nats` at these draws of the posterior, or raise `NotDerivable`."""
        return Correction()

    @property
    def normal(self) -> Names:
        """The variables and Deterministics that are normal given the rest."""
        return ()

    def moments(
        self, names: Names, points: np.ndarray, conditional: Any
    ) -> dict[str, tuple[np.ndarray, np.ndarray]]:
        """The conditional mean and sd, each (row, element), of some of the `normal` ones."""
        return {}

    @property
    def work(self) -> float:
        return self.rough_work

    @property
    def rough_work(self) -> float:
        return self.base.rough_work + self.evaluations * self.structure().work

    def why_not(self, capability: Capability) -> str | None:
        if capability == "gradient" and type(self).gradient_at is Remainder.gradient_at:
            return f"the rule {self.name} gives no gradient"
        return self.base.why_not(capability)

    def at(self, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return self.at_centre(points, self.given(points))

    def gradient(self, U: np.ndarray) -> np.ndarray:
        return self.log_density_and_gradient(U)[1]

    def at_centre(
        self, points: np.ndarray, conditional: Conditional
    ) -> tuple[np.ndarray, np.ndarray]:
        height, rounding = self.base.at(self.completed(points, conditional.centre[:, None]))
        is_impossible = (height == -np.inf) & np.isfinite(conditional.centre).all(axis=1)
        return (
            np.where(is_impossible, -np.inf, height + conditional.log_volume),
            np.where(is_impossible, 0, rounding + conditional.rounding),
        )

    def completed(self, points: np.ndarray, x: np.ndarray) -> np.ndarray:
        """Each of the points once for each of its draws x (row, draw, column)."""
        filled = points.repeat(x.shape[1], axis=0)
        filled[:, self.removed] = x.reshape(len(filled), -1)
        return filled

    def sharing(self, points: np.ndarray) -> Iterator[np.ndarray]:
        """Batches of the points' numbers (row, draw). The draws of a row share one conditional."""
        if self.continuous:
            yield from (rows[:, None] for rows in self.batches(len(points)))
            return
        states = np.unique(points[:, self.columns], axis=0, return_inverse=True)[1]
        for state in np.unique(states):
            rows = np.flatnonzero(states == state)
            yield from (rows[None, part] for part in self.batches(len(rows), 4 * points.shape[1]))


class Proposal(Rule):
    """A rule whose conditional is only a proposal, so that its own density is an approximation.

    No other rule can follow it. After `refine`, `variance` is that of its log weights.
    """

    is_closed_form = False
    variance = 0.0

    @abstractmethod
    def weighted_draws(
        self, points: np.ndarray, draws: int, rng: np.random.Generator
    ) -> tuple[np.ndarray, np.ndarray]:
        """x (row, draw, column), and log weights (row, draw) whose mean is the true density.

        A weight is nan where rounding hides it.
        """

    @property
    @abstractmethod
    def draw_work(self) -> float:
        """Of one weighted draw, once the conditional is known."""


def rules_of(remainder: Remainder) -> list[Rule]:
    """Those that made it, from the innermost to the outermost."""
    return [*rules_of(remainder.base), remainder] if isinstance(remainder, Rule) else []


def completed(remainder: Remainder, U: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Points of the whole model, with each rule's variables drawn from its conditional."""
    points = remainder.filled(U)
    for rule in reversed(rules_of(remainder)):
        for rows in rule.sharing(points):
            scores = rng.standard_normal((*rows.shape, len(rule.removed)))
            x = rule.given(points[rows[:, 0]]).from_scores(scores)
            points[rows[..., None], rule.removed] = x
    return points


def untouched(base: Remainder, names: Names) -> list[str]:
    """Those of the variables that interact with none that an earlier rule removed."""
    gone = np.setdiff1d(np.arange(base.whole.size), base.columns)
    structure = rules[0].base.structure() if (rules := rules_of(base)) else base.structure()
    return [name for name in names if structure.are_apart(base.columns_of([name]), gone)]


class _StructureLeft:
    """An integral ties together all the columns that interact with one group of what it removed.

    Of `untouched` columns, all else that the base's structure says still holds.
    """

    def __init__(self, base: Structure, removed: np.ndarray) -> None:
        self._base, self._removed = base, removed

    def __getattr__(self, name: str) -> Any:
        return getattr(object.__getattribute__(self, "_base"), name)

    def ties(self, columns: np.ndarray) -> sparse.csr_array:
        if self._base.are_apart(columns, self._removed):
            return self._base.ties(columns)
        both = np.union1d(columns, self._removed)
        ties, is_removed = self._base.ties(both), np.isin(both, self._removed)
        gone, kept = ties[:, is_removed], ties[:, ~is_removed]
        labels = components_of(gone)
        groups = sparse.csr_array((np.ones(len(labels), bool), (labels, np.arange(len(labels)))))
        return sparse.vstack([kept, groups @ gone.T @ kept], format="csr")
