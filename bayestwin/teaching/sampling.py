"""All lessons share one validation run. This module makes that run and looks up its results."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import xarray as xr

from bayestwin.execution.progress import Progress
from bayestwin.execution.session import Session
from bayestwin.execution.workers import Workers
from bayestwin.results.records import CaseResult, Check, CheckKind, Result
from bayestwin.validation.case import Case
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.runner import run
from bayestwin.validation.settings import Settings
from bayestwin.validation.twins import Twin, twin_case


@dataclass(frozen=True)
class LectureRun:
    """The cases by name, the result of validating them, and the folder that holds their draws."""

    cases: Mapping[str, Case]
    result: Result
    folder: Path

    def exact(self, name: str) -> Any:
        return self.cases[name].reference

    def data(self, name: str) -> Mapping[str, Any]:
        twin = self.cases[name].model
        assert isinstance(twin, Twin)
        return twin.data

    def judged(self, name: str) -> CaseResult:
        return next(case for case in self.result.cases if case.name == name)

    def log_evidence(self, name: str) -> tuple[float, float]:
        """Return SMC's estimate of the case's log evidence, and its standard error."""
        check = self.check(name, "evidence", "smc")
        assert check.estimate is not None
        assert check.se is not None
        return check.estimate, check.se

    def draws(self, name: str) -> xr.Dataset:
        """Load the posterior draws that NUTS made for the case."""
        path = self.folder / str(self.check(name, "posterior", "nutpie").draws_file)
        return xr.load_dataset(path, group="posterior", engine="h5netcdf")

    def check(self, name: str, kind: CheckKind, engine: str) -> Check:
        own = [check for check in self.judged(name).checks if check.engine == engine]
        if broken := [check for check in own if check.verdict == "error"]:
            raise RuntimeError(f"{engine} broke on {name}: {broken[0].message}")
        return next(check for check in own if check.kind == kind)

    def to_keep(self) -> Result:
        """Return the result without the paths of its draws, as those files are temporary."""
        cases = [
            replace(case, checks=tuple(replace(check, draws_file=None) for check in case.checks))
            for case in self.result.cases
        ]
        return replace(self.result, cases=tuple(cases))


def sample(
    cases: Mapping[str, Case], folder: Path, seed: int, jobs: int, show: Progress
) -> LectureRun:
    plans = [CasePlan.of(case, evidence="smc") for case in cases.values()]
    result = run(plans, Settings(seed=seed), Session(Workers(jobs=jobs), show, folder))
    return LectureRun(cases, result, folder)


@dataclass(frozen=True)
class _Evidence:
    log_evidence: float
    log_evidence_error: float


def evidence_case(name: str, title: str, prior: Any, data: Mapping[str, Any]) -> Case:
    """Make a case for which only the evidence is estimated and judged. NUTS is not run on it."""
    case = twin_case(name, prior, data, title=title, sampler=("none",))
    error = getattr(case.reference, "log_evidence_error", 0.0)
    return replace(case, reference=_Evidence(case.reference.log_evidence, error), prediction=None)
