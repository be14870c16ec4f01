"""From each stage's ranks to one check, by the stages that every other check uses."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from functools import partial

from bayestwin.results.records import Check, ParameterResult
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.plot_data import ecdf_plot
from bayestwin.validation.checks.stages import Assessment, Batch, StageRule, judge_in_stages
from bayestwin.validation.sbc import wording
from bayestwin.validation.sbc.ranks import Ranked
from bayestwin.validation.sbc.statistics import statistics_of
from bayestwin.validation.sbc.tally import Tally, Trouble

# No run passes if more of its fits than this failed or mixed poorly.
MAX_TROUBLE = 0.02
# Below that, each counts against a pass as a truth 3 sds out would: by z, and by (z² − 1)/2.
_WORST_CASE = {"mean": 3.0, "scale": 4.0}
_PLOTTED = 12


@dataclass(frozen=True)
class RankTest:
    """`names` are the quantities', the log likelihood last. `draws` is a fit's total."""

    names: Sequence[str]
    engine: str
    tolerance: float
    false_alarm: float
    draws: int

    def judge(
        self, run: Callable[[int], Iterable[Ranked | str]], fits: int, seed: Callable[[int], int]
    ) -> Check:
        """`run(stage)` makes `fits` fits; a failed one is its reason. Stages only confirm."""
        trouble = Trouble()

        def draw(stage: int, size: int) -> Batch:
            tally = Tally(len(self.names))
            for fit in run(stage):
                trouble.add(fit)
                if isinstance(fit, Ranked):
                    tally.add(fit)
            return Batch(tally, seed(stage), size, self.draws)

        judges = [partial(self.assess, trouble)]
        return judge_in_stages(draw, judges, size=fits, max_size=fits)[0][0]

    def assess(self, trouble: Trouble, batch: Batch) -> Assessment:
        tally = batch.content
        found = statistics_of(tally, self.names, batch.seed or 0) if tally.ranked else []
        return Assessment(
            [replace(s, reference_error=trouble.share * _WORST_CASE.get(s.kind, 0)) for s in found],
            StageRule.sequential(self.false_alarm),
            {"mean": self.tolerance, "scale": self.tolerance},
            partial(self._record, trouble, batch),
            broken="most fits failed" if 2 * tally.ranked < batch.runs else None,
        )

    def _record(
        self, trouble: Trouble, batch: Batch, assessment: Assessment, verdict: Verdict
    ) -> Check:
        troubled = trouble.share > MAX_TROUBLE
        if verdict == "pass" and troubled:
            verdict = "inconclusive"
        parameters = () if assessment.broken else self._parameters(assessment, batch)
        bounded = not (assessment.broken or troubled)
        return Check(
            kind="sbc",
            engine=self.engine,
            verdict=verdict,
            message=wording.message(assessment, verdict, batch.runs, trouble, MAX_TROUBLE),
            mean_bound=float(assessment.bound("mean")) if bounded else None,
            scale_bound=float(assessment.bound("scale")) if bounded else None,
            parameters=parameters,
            fits=trouble.fits,
            failed_fits=trouble.failed,
            unmixed_fits=trouble.unmixed,
            divergent_fits=trouble.diverged,
        )

    def _parameters(self, assessment: Assessment, batch: Batch) -> tuple[ParameterResult, ...]:
        tally, readings = batch.content, wording.readings(assessment)
        means, scales = (
            [s for s in assessment.statistics if s.kind == kind] for kind in _WORST_CASE
        )

        def interest(at: int) -> tuple[bool, bool, float]:
            worst = max(abs(means[at].deviate), abs(scales[at].deviate))
            return at == len(means) - 1, self.names[at] in readings, worst

        plotted = sorted(range(len(means)), key=interest)[-_PLOTTED:]
        return tuple(
            ParameterResult(
                name=mean.parameter,
                mean_error=float(mean.error),
                mean_error_se=float(mean.se),
                scale_error=float(scale.error),
                scale_error_se=float(scale.se),
                ess=float(tally.ranked),
                flagged=mean.parameter in readings,
                reading=readings.get(mean.parameter, ("", ""))[0],
                ecdf=ecdf_plot(tally.uniforms(at, batch.seed), tally.ranked)
                if at in plotted
                else None,
            )
            for at, (mean, scale) in enumerate(zip(means, scales, strict=True))
        )
