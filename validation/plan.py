"""Turn cases into tasks, and the tasks' outcomes into the cases' results."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

from bayestwin.density.interface import Density
from bayestwin.density.stan.executable import has_cmdstan
from bayestwin.engines.base import Engine
from bayestwin.engines.choice import Engines, evidence_engines_from, samplers_from
from bayestwin.errors import InputError
from bayestwin.execution.workers import Crash, Task
from bayestwin.reference import Reference
from bayestwin.results.records import NO_REFERENCE, SUPPLIED, CaseResult, Check, CheckKind
from bayestwin.results.verdict import worst
from bayestwin.validation import extent, judging
from bayestwin.validation.case import Case
from bayestwin.validation.checks.blame import with_blame
from bayestwin.validation.references.given import reference_of
from bayestwin.validation.references.origin import with_origin_checked
from bayestwin.validation.references.scope import scope_of
from bayestwin.validation.settings import Settings
from bayestwin.validation.twins import Twin

DEFAULT_EVIDENCE = "smc"
_OWN_SAMPLERS = {"Stan": "stan", "NumPyro": "numpyro"}


@dataclass(frozen=True)
class CasePlan:
    """A case with the engines to run on it and the results that were supplied for it."""

    case: Case
    samplers: tuple[Engine, ...]
    evidence: tuple[Engine, ...]
    draws: Any = None
    log_evidence: tuple[float, float] | None = None
    mismatch: Check | None = None

    @classmethod
    def of(
        cls,
        case: Case,
        sampler: Engines | None = None,
        evidence: Engines | None = None,
        draws: Any = None,
        log_evidence: tuple[float, float] | None = None,
    ) -> CasePlan:
        """What is supplied is judged alone, unless engines are named too."""
        runs_defaults, has_model = draws is None and log_evidence is None, case.model is not None
        case, mismatch = with_origin_checked(case, draws)
        reference = reference_of(case)
        if sampler is None:
            kinds = judging.possible(reference, "posterior", "predictive")
            is_of_use = runs_defaults and has_model and (case.reference is None or kinds)
            default = default_sampler(case) if is_of_use else "none"
            sampler = (case.sampler or default) if runs_defaults else "none"
        # A suite goes on past its improper model, but an engine named for a user's is refused.
        may_be_left_out = evidence is None or isinstance(case.model, Twin)
        if evidence is None:
            default = DEFAULT_EVIDENCE if has_model else "none"
            evidence = (case.evidence or default) if runs_defaults else "none"
        engines = evidence_engines_from(evidence)
        if engines and may_be_left_out and (reason := _why_no_evidence(case, reference)):
            note = f"No evidence engine ran: {reason}."
            case, engines = replace(case, notes=(*case.notes, note)), ()
        return cls(case, samplers_from(sampler), engines, draws, log_evidence, mismatch)

    @cached_property
    def reference(self) -> Reference | None:
        return reference_of(self.case)

    @property
    def supplied_tests(self) -> int:
        return (self.draws is not None) + (self.log_evidence is not None)

    @property
    def tests(self) -> int:
        """How many tests of sampled results may raise a false alarm."""
        kinds = [self._kinds("sampler", engine.name) for engine in self.samplers]
        kinds += [self._kinds("evidence", engine.name) for engine in self.evidence]
        return sum(kind != "diagnostics" for each in kinds for kind in each)

    def tasks(self, settings: Settings, false_alarm: float) -> list[Task]:
        """`false_alarm` is each test's share of the budget."""
        case, calls = replace(self.case, reference=self.reference), {}
        if self.draws is not None:
            case = replace(case, mapping=extent.mapping_for_model(case))
        if self._has_identity:
            calls["identity", ""] = partial(judging.judge_identity, case, settings)
        for engine in self.samplers:
            calls["sampler", engine.name] = partial(
                judging.judge_sampler, case, engine, settings, false_alarm
            )
        for engine in self.evidence:
            if self._kinds("evidence", engine.name):
                calls["evidence", engine.name] = partial(
                    judging.judge_evidence, case, engine, settings, false_alarm
                )
        return [Task((case.name, *key), call) for key, call in calls.items()]

    def turn_of(self, task: Task) -> int:
        """Identities come first, as they find unmatched names before anything is sampled.

        Known failures are next: they draw the most, and started last would leave workers idle.
        """
        _, role, engine = task.key
        if role == "identity":
            return 0
        return 1 if any(key.partition(":")[0] == engine for key in self.case.known) else 2

    def judge_supplied(self, settings: Settings, false_alarm: float) -> list[Check]:
        """Done before any sampling, so that a file that does not fit is refused at once."""
        case = replace(self.case, reference=self.reference)
        checks = [self.mismatch] if self.mismatch else []
        if self.draws is not None:
            if self.reference and not judging.possible(self.reference, "posterior"):
                raise InputError(f"{case.name}: the reference has no marginals to judge draws by")
            fit = judging.fit_of(case, self.draws, settings)
            checks += judging.judge_supplied_draws(case, fit, settings, false_alarm).checks
        if self.log_evidence is not None:
            if self.reference and not judging.possible(self.reference, "evidence"):
                raise InputError(f"{case.name}: the reference has no log evidence to compare with")
            estimate = self.log_evidence
            checks += judging.judge_supplied_evidence(case, estimate, settings, false_alarm).checks
        return checks

    def checks_of(self, task: Task, crash: Crash) -> tuple[Check, ...]:
        _, role, engine = task.key
        kinds = self._kinds(role, engine)
        kind = next((kind for kind in kinds if kind != "diagnostics"), kinds[0])
        return (Check(kind=kind, engine=engine or None, verdict="error", message=crash.message),)

    def result(self, checks: Sequence[Check], settings: Settings) -> CaseResult:
        case, reference = self.case, None if self.case.reference is None else self.reference
        blamed = with_blame(checks, reference.blame if reference else None)
        checks = [replace(c, known=_known(case.known, c)) for c in blamed]
        counted = [check for check in checks if check.known is None or check.verdict == "pass"]
        verdicts = [check.verdict for check in counted] or ["pass"] * bool(checks)
        of_draws = () if self.draws is None else self.draws.attrs.get("notes", ())
        notes = [*case.notes, *of_draws, *self._left_out(settings), *_on_known(case.known, checks)]
        judged = {check.engine for check in checks if check.kind != "diagnostics"}
        if unjudged := [e.name for e in self.samplers if e.name not in judged]:
            notes.append(f"Only diagnostics ran for {', '.join(unjudged)}; they prove nothing.")
            verdicts.append("inconclusive")
        return CaseResult(
            name=case.name,
            verdict=worst(verdicts),
            checks=tuple(
                sorted(checks, key=lambda c: (c.kind != "identity", c.engine == SUPPLIED))
            ),
            title=case.title,
            math=tuple(reference.math) if reference else (),
            reference=reference.description if reference else NO_REFERENCE,
            scope=scope_of(reference),
            exact=bool(reference and reference.is_exact),
            effective_size=reference.weighted_size if reference else None,
            notes=tuple(notes),
        )

    @property
    def _has_identity(self) -> bool:
        return self.case.model is not None and bool(judging.possible(self.reference, "identity"))

    def _kinds(self, role: str, name: str) -> list[CheckKind]:
        if role == "identity":
            return ["identity"]
        if role == "sampler":
            return ["diagnostics", *judging.possible(self.reference, "posterior", "predictive")]
        engine = next(engine for engine in self.evidence if engine.name == name)
        return judging.evidence_kinds(self.reference, engine)

    def _left_out(self, settings: Settings) -> list[str]:
        """What a reader may have expected, and did not get."""
        if not (reference := self.reference):
            return []
        kinds = judging.possible(reference, "evidence", "posterior")
        # An identity between the model and a reference that is computed from it could not fail.
        missing = {
            "identity check, which needs a model and a reference density": not (
                self._has_identity or reference.blame or reference.origin
            ),
            "posterior check, as the reference has no marginals": "posterior" not in kinds,
            "evidence check, as the reference has no evidence": "evidence" not in kinds,
        }
        notes = [f"There is no {check}." for check, is_missing in missing.items() if is_missing]
        if not (self.samplers or self.evidence):
            notes = []
        if not self.samplers and self.draws is None:
            return notes
        case = replace(self.case, reference=reference)
        fit = None if self.draws is None else judging.fit_of(case, self.draws, settings)
        return notes + extent.notes_on(case, fit, settings.var_names)


def default_sampler(case: Case) -> str:
    """Where nutpie has no gradient, PyMC picks other steps. Twins are not built to be asked."""
    if isinstance(case.model, Twin):
        return "nutpie"
    density = case.density
    suits_nutpie = not density.discrete and density.has("gradient")
    if density.language == "Stan" and not has_cmdstan():
        return "nutpie"
    return _OWN_SAMPLERS.get(density.language, "nutpie" if suits_nutpie else "pymc")


def _why_no_evidence(case: Case, reference: Reference | None) -> str | None:
    # A Stan program may drop its constants, though the model that it states has an evidence.
    has_one = reference and reference.log_evidence is not None
    if case.model is None or (has_one and not isinstance(case.model, Density)):
        return None
    return case.density.why_not("constants")


def _known(known: Mapping[str, str], check: Check) -> str | None:
    """A declaration for an engine covers all of its checks, and `ENGINE:KIND` covers one."""
    return known.get(f"{check.engine}:{check.kind}") or known.get(check.engine or "")


def _on_known(known: Mapping[str, str], checks: Sequence[Check]) -> list[str]:
    """A declaration for a whole engine may hide a new failure, so what it covered is named."""
    notes = []
    for engine in known:
        own = [check for check in checks if check.engine == engine and check.verdict != "pass"]
        if covered := [key for c in own if (key := f"{engine}:{c.kind}") not in known]:
            notes.append(
                f"`known` excuses every check of {engine}, so it would hide a new failure. "
                f"Declare only those that are expected not to pass; here: {', '.join(covered)}."
            )
    return notes
