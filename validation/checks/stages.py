"""From statistics to a verdict, over stages of fresh draws (after Gandy and Scott, 2020).

A check fails when one statistic rejects, in one direction, at two stages in a row. It passes at
a stage where nothing rejects and every error's interval lies inside the tolerance.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from math import ceil, sqrt
from typing import Any

from bayestwin.results.records import Check, Stage
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.statistics import CheckStatistic

# The last stage only confirms a rejection.
MAX_STAGES = 4
# A fault as large as the tolerance passes at most this often, over all stages together.
WRONG_PASS = 0.05
SUPPLIED_FALSE_ALARM = 1e-3
# Below this ESS, the estimate of it is too unsteady to reject or to pass on.
MIN_ESS = 400
# Supplied draws cannot grow, so they are judged down to this ESS, with wider errors.
MIN_SUPPLIED_ESS = 100
# Adaptive SMC is consistent but not unbiased, so this share of the tolerance is no fault in it.
SMC_ALLOWANCE = 0.1


@dataclass(frozen=True)
class StageRule:
    """One stage's error rates: `level` of a rejection, and `miss` of a wrong pass."""

    level: float
    miss: float

    @classmethod
    def sequential(cls, false_alarm: float) -> StageRule:
        """A false alarm takes two rejections in a row, starting at any stage but the last."""
        return cls(sqrt(false_alarm / (MAX_STAGES - 1)), WRONG_PASS / MAX_STAGES)

    @classmethod
    def single(cls, false_alarm: float) -> StageRule:
        return cls(false_alarm, WRONG_PASS / 2)

    @classmethod
    def against_estimate(cls, false_alarm: float) -> StageRule:
        """Fresh seeds do not renew a reference's own Monte Carlo error, so they confirm less."""
        return cls(false_alarm / (MAX_STAGES - 1), WRONG_PASS / MAX_STAGES)


@dataclass(frozen=True)
class Assessment:
    """What one stage shows.

    `tolerances` holds the error to rule out for each kind of statistic that has one. `warning`
    says why the stage can neither reject nor pass, and `remedy` what a verdict would take, if not
    more draws. `impossible` is what no right draws can show, and `broken` the error that stopped
    the stage. The share `reserved` of the level is spent on a test outside the statistics.
    `outlook` says whether more draws would mend a failure, and `flagged` names the parameters
    that fail without a rejection. No further stage could help one that `is_last`.
    `describe` makes the record from the assessment and its verdict.
    """

    statistics: Sequence[CheckStatistic]
    rule: StageRule
    tolerances: Mapping[str, float]
    describe: Callable[[Assessment, Verdict], Check]
    warning: str | None = None
    impossible: str | None = None
    broken: str | None = None
    remedy: str | None = None
    reserved: float = 0.0
    outlook: str = ""
    flagged: frozenset[str] = frozenset()
    is_last: bool = False

    @property
    def smallest_p_value(self) -> float:
        """Bonferroni-corrected. A stage rejects when this is below its level."""
        if self.warning or not self.statistics:
            return 1.0
        return min(1.0, self._count * min(statistic.p_value for statistic in self.statistics))

    @cached_property
    def rejected(self) -> list[CheckStatistic]:
        if self.warning or not self.statistics:
            return []
        threshold = self.rule.level / self._count
        return [statistic for statistic in self.statistics if statistic.p_value < threshold]

    @property
    def passes(self) -> bool:
        return not (self.warning or self.impossible or self.rejected) and all(
            self.bound(kind) < tolerance for kind, tolerance in self.tolerances.items()
        )

    @property
    def growth(self) -> float:
        """The factor on the draws at which right ones should pass: errors fall as 1/√n."""
        return max(1.5 * min(self.excess, 1e6) ** 2, 2.0)

    @property
    def excess(self) -> float:
        """The factor on the tolerances at which every error would be ruled out."""
        return max(self.bound(kind) / tolerance for kind, tolerance in self.tolerances.items())

    def bound(self, kind: str) -> float:
        """The largest error of a kind that is not ruled out."""
        return max(
            (s.bound(self.rule.miss) for s in self.statistics if s.kind == kind), default=0.0
        )

    @property
    def _count(self) -> float:
        return sum(statistic.weight for statistic in self.statistics) / (1 - self.reserved)


@dataclass(frozen=True)
class Batch:
    """What an engine made for one stage: `runs` chains or independent runs of `draws` each."""

    content: Any
    seed: int | None
    runs: int
    draws: int


@dataclass
class _Trial:
    stages: list[Stage] = field(default_factory=list)
    suspects: set[tuple[object, ...]] = field(default_factory=set)
    verdict: Verdict | None = None

    def add(self, found: Assessment, batch: Batch) -> None:
        rejected = {statistic.key for statistic in found.rejected}
        self.found = found
        self.stages.append(
            Stage(
                seed=batch.seed,
                runs=batch.runs,
                draws=batch.draws,
                level=found.rule.level,
                rejected=bool(rejected),
            )
        )
        if found.broken:
            self.verdict = "error"
        elif found.impossible or rejected & self.suspects:
            self.verdict = "fail"
        elif found.passes:
            self.verdict = "pass"
        elif found.is_last:
            self.verdict = "inconclusive"
        self.suspects = rejected

    def record(self) -> Check:
        check = self.found.describe(self.found, self.verdict or "inconclusive")
        return replace(check, stages=tuple(self.stages))


def judge_once(found: Assessment, batch: Batch) -> Check:
    """Supplied results cannot be drawn again, so one rejection decides."""
    trial = _Trial(suspects={statistic.key for statistic in found.rejected})
    trial.add(found, batch)
    return trial.record()


def judge_in_stages(
    draw: Callable[[int, int], Batch],
    judges: Sequence[Callable[[Batch], Assessment]],
    *,
    size: int,
    max_size: int,
) -> tuple[list[Check], Batch]:
    """Call `draw(stage, size)` until each judge has a verdict or the budget is spent.

    Once the first judge has failed the engine, more is drawn only to confirm a rejection.
    """
    trials = [_Trial() for _ in judges]
    for stage in range(MAX_STAGES):
        batch = draw(stage, size)
        for trial, judge in zip(trials, judges, strict=True):
            if trial.verdict is None:
                trial.add(judge(batch), batch)
        last_chance = size >= max_size or stage >= MAX_STAGES - 2
        last_chance |= any(trial.verdict == "fail" for trial in trials[:1])
        going_on = [t for t in trials if t.verdict is None and (t.suspects or not last_chance)]
        if not going_on or stage == MAX_STAGES - 1:
            break
        growth = max(2.0 if t.suspects else t.found.growth for t in going_on)
        size = ceil(min(size * growth, max_size))
    return [trial.record() for trial in trials], batch
