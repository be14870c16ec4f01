"""What a test has measured of the draws, parameter by parameter."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

from bayestwin.results.records import ParameterResult
from bayestwin.validation.checks.coverage import Extreme, Gap
from bayestwin.validation.checks.statistics import CheckStatistic


@dataclass(frozen=True)
class Column:
    """What the draws of one parameter show.

    `scores` are the tested errors in mean and scale, and `own` those in the parameter's own units
    that a pass must bound. `rounded` and `far_mass` are reasons not to pass.
    """

    result: ParameterResult
    scores: tuple[CheckStatistic, CheckStatistic]
    own: tuple[CheckStatistic, ...] = ()
    extreme: Extreme | None = None
    rounded: str | None = None
    far_mass: str | None = None
    gap: Gap | None = None

    @property
    def stated(self) -> tuple[CheckStatistic, ...]:
        """The errors that a verdict speaks of: in scores only where there is none in own units."""
        kinds = {each.kind for each in self.own}
        return (*self.own, *(each for each in self.scores if each.kind not in kinds))


@dataclass(frozen=True)
class Measurements:
    """`warning` and `remedy` are the reference's own, where it is unreliable or imprecise."""

    statistics: Sequence[CheckStatistic] = ()
    columns: Sequence[Column] = ()
    warning: str | None = None
    remedy: str | None = None
    impossible: str | None = None

    def widened(self, factor: float) -> Measurements:
        """With every standard error multiplied by `factor`."""
        columns = [
            replace(
                column,
                scores=(column.scores[0].widened(factor), column.scores[1].widened(factor)),
                own=tuple(s.widened(factor) for s in column.own),
            )
            for column in self.columns
        ]
        statistics = [s.widened(factor) for s in self.statistics]
        return replace(self, statistics=statistics, columns=columns)
