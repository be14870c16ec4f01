"""Send the fits to the workers, a few to a task, and judge their ranks as they come back."""

from __future__ import annotations

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from bayestwin.density.languages import density_of
from bayestwin.density.simulation import MAX_DERIVED
from bayestwin.engines.base import Engine
from bayestwin.errors import InputError
from bayestwin.execution.journal import Journal
from bayestwin.execution.session import Session
from bayestwin.execution.state import quietly
from bayestwin.execution.workers import Crash, Task
from bayestwin.results.records import CaseResult, Check, Result
from bayestwin.results.verdict import worst
from bayestwin.validation.case import Case, built
from bayestwin.validation.fingerprint import data_hash, digest, model_hash
from bayestwin.validation.runner import result_of
from bayestwin.validation.sbc.ranks import Ranked
from bayestwin.validation.sbc.study import Study, pickled, simulator_of
from bayestwin.validation.sbc.verdict import RankTest
from bayestwin.validation.settings import Settings

# Enough fits to repay sending a task to a worker, and few enough to lose little in a crash.
FITS_PER_TASK = 10
# Progress is shown no faster than one can read it.
_SECONDS_BETWEEN_LINES = 5
_REFERENCE = "Parameters drawn from the prior, each with data simulated from it"
_SCOPE = (
    "A pass shows that the sampler recovers this model's posterior on average over data that the "
    "model itself simulates. It does not show that the model is the one that you meant, nor that "
    "the fit to your own data is right."
)


def run(
    plans: Sequence[tuple[Case, Sequence[Engine]]],
    settings: Settings,
    session: Session,
    fits: int,
) -> Result:
    """Each plan is a case with the engines to calibrate on it."""
    start = time.monotonic()
    models = {case.name: built(case.model) for case, _ in plans}
    if len(models) < len(plans):
        raise InputError(f"two cases have the same name: {[case.name for case, _ in plans]}")
    chosen = [engine for _, engines in plans for engine in engines]
    with quietly():
        copies = {name: pickled(model) for name, model in models.items()}
        quantities = {name: simulator_of(copy)[1] for name, copy in copies.items()}
        data = {name: data_hash(model) for name, model in models.items()}
        fingerprint = {
            "data": digest(data),
            "model": digest([model_hash(model) for model in models.values()]),
            "settings": digest("sbc", settings, chosen, fits) if session.out else "",
        }
    driver = _Driver(Journal(session.out, fingerprint, resume=session.resume), session, fits)
    share = settings.false_alarm / len(chosen)
    results = []
    for case, engines in plans:
        studies = [Study(case.name, copies[case.name], engine, settings) for engine in engines]
        checks = [driver.check(study, quantities[case.name].names, share) for study in studies]
        notes = _notes(models[case.name], quantities[case.name].left_out)
        results.append(_case_result(case, checks, tuple(notes), data[case.name]))
    used = settings.record(
        samplers=tuple(dict.fromkeys(engine.name for engine in chosen)),
        fits=fits,
        **dict.fromkeys(("evidence_tolerance", "max_samples", "particles", "runs", "max_runs")),
    )
    return result_of(results, used, session.command, start)


@dataclass(frozen=True)
class _Driver:
    journal: Journal
    session: Session
    fits: int

    def check(self, study: Study, names: Sequence[str], false_alarm: float) -> Check:
        settings = study.settings
        draws = settings.chains * settings.samples
        test = RankTest(names, study.engine.name, settings.tolerance, false_alarm, draws)
        return test.judge(partial(self._stage, study), self.fits, study.seed_of)

    def _stage(self, study: Study, stage: int) -> Iterator[Ranked | str]:
        tasks = (
            Task(
                (study.name, study.engine.name, str(stage), str(first)),
                partial(study.fits, stage, self._numbers(first)),
            )
            for first in range(0, self.fits, FITS_PER_TASK)
        )
        label = f"{study.name}, {study.engine.name}"
        purpose = "more fits, to confirm a rejection" if stage else "fits, after compiling"
        self.session.progress(f"{label}: {self.fits:,} {purpose}")
        done, shown = 0, time.monotonic()
        for task, found in self.journal.run(self.session.workers, tasks, tuple[Ranked | str, ...]):
            size = len(self._numbers(int(task.key[-1])))
            yield from [found.message] * size if isinstance(found, Crash) else found
            done += size
            if done == self.fits or time.monotonic() - shown > _SECONDS_BETWEEN_LINES:
                self.session.progress(f"[{done}/{self.fits}] {label}")
                shown = time.monotonic()

    def _numbers(self, first: int) -> range:
        return range(first, min(first + FITS_PER_TASK, self.fits))


def _notes(model: object, left_out: list[str]) -> Iterator[str]:
    if reason := density_of(model).why_singular():
        yield f"A sampler of the log density cannot pass: {reason}."
    if left_out:
        yield (
            f"Deterministics are ranked up to {MAX_DERIVED} values in all, and only if they hold "
            f"no random draw of their own. Left out: {', '.join(left_out)}."
        )


def _case_result(case: Case, checks: list[Check], notes: tuple[str, ...], data: str) -> CaseResult:
    return CaseResult(
        name=case.name,
        verdict=worst(check.verdict for check in checks),
        checks=tuple(checks),
        title=case.title,
        math=tuple(getattr(case.reference, "math", ())),
        reference=_REFERENCE,
        scope=_SCOPE,
        notes=notes,
        data_hash=data,
    )
