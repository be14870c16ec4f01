"""What got worse between two runs, beyond what a new seed would do."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import asdict, dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, get_args

from bayestwin.errors import InputError
from bayestwin.results import noise
from bayestwin.results.changes import Change, ChangeKind, Diff
from bayestwin.results.loading import load_run
from bayestwin.results.records import CaseResult, Check, Result
from bayestwin.results.verdict import BEST_TO_WORST, Verdict

# The lines that the diagnostics draw. A test holds them equal to those.
MAX_RHAT, MIN_ESS, DIVERGENT_SHARE_PER_TOLERANCE = 1.01, 400, 0.01
# Timing has no known error rate, so a slowdown by this factor is shown and never counted.
_SLOWDOWN = 2.0
# These decide which checks run and when they fail, but not how precise a check can get.
_NO_BEARING_ON_PRECISION = {"seed", "false_alarm", "samplers", "evidence"}


def diff(old: Result | str | Path, new: Result | str | Path, *, false_alarm: float = 1e-4) -> Diff:
    """What changed between two runs of `validate` or `sbc`.

    A regression is a verdict that got worse, a case or check that vanished, a new one that does not
    pass, or a check that passed and whose estimates or efficiency worsened beyond their noise.

    Parameters
    ----------
    old, new : Result or path
    false_alarm : float
        The budget that all comparisons of numbers share by Bonferroni's rule. A new seed alone
        gives a regression at most this often, plus the new run's own budget.

    Returns
    -------
    Diff

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> old, new = (bt.validate(reference=reference, log_evidence=(x, 0.02)) for x in (-3, -4))
    >>> bt.diff(old, new).regression, bt.diff(old, old).regression
    (True, False)
    """
    if not 0 < false_alarm <= 0.05:
        raise InputError(f"`false_alarm` must lie in (0, 0.05], not {false_alarm}")
    old, new = (each if isinstance(each, Result) else load_run(each) for each in (old, new))
    before, now = ({case.name: case for case in each.cases} for each in (old, new))
    settings = _differing(asdict(old.settings), asdict(new.settings))
    same_effort = settings.keys() <= _NO_BEARING_ON_PRECISION
    changes = [
        Change(kind="vanished", regression=True, case=name, message="the case is no longer run")
        for name in before
        if name not in now
    ]
    pairs = []
    for name, case in now.items():
        if name not in before:
            counts, message = case.verdict != "pass", f"a new case: {case.verdict}"
            changes.append(Change(kind="added", regression=counts, case=name, message=message))
            continue
        changes += _case_changes(before[name], case)
        earlier = _checks(before[name])
        pairs += [
            _Pair(before[name], case, earlier[key], check, new, same_effort)
            for key, check in _checks(case).items()
            if key in earlier
        ]
    count = sum(len(pair.comparisons) for pair in pairs)
    numbers = [change for pair in pairs for change in pair.beyond_noise(count, false_alarm)]
    worse = {(change.case, change.engine) for change in numbers if change.regression}
    for pair in pairs:
        changes += pair.verdict_change((pair.new_case.name, pair.new.engine) in worse)
        changes += pair.slowdown()
    changes += sorted(numbers, key=lambda change: change.p_value or 0.0)
    changes.sort(
        key=lambda change: (not change.regression, get_args(ChangeKind).index(change.kind))
    )
    return Diff(
        regression=any(change.regression for change in changes),
        old_verdict=old.verdict,
        new_verdict=new.verdict,
        changes=tuple(changes),
        versions=_differing(old.versions, new.versions),
        settings=settings,
        comparisons=count,
        false_alarm=false_alarm + new.settings.false_alarm,
    )


@dataclass(frozen=True)
class _Pair:
    """One check in both runs."""

    old_case: CaseResult
    new_case: CaseResult
    old: Check
    new: Check
    run: Result
    same_effort: bool

    @cached_property
    def comparisons(self) -> list[noise.NoiseTest]:
        if _data_differ(self.old_case, self.new_case):
            return []
        runs = self.new.kind != "sbc" and not self._diagnostics(self.new_case)
        runs |= self.new.kind == "evidence"
        return noise.compare(self.old, self.new, self.run.settings, runs=runs)

    def beyond_noise(self, count: int, false_alarm: float) -> Iterator[Change]:
        # Errors are only as good as the chains: without a pass to start from, nothing counts.
        sound = all(c.verdict == "pass" for c in (self.old, *self._diagnostics(self.old_case)))
        for found in self.comparisons:
            if (p_value := min(found.p_value * count, 1.0)) < false_alarm:
                counts = sound and found.is_worse and self.new.known is None
                yield replace(self._change(found.kind, counts, found.message), p_value=p_value)
            elif found.p_if_regular * count < false_alarm:
                message = f"{found.message}, which one stuck chain can do"
                yield replace(self._change(found.kind, False, message), p_value=p_value)

    def verdict_change(self, numbers_worsened: bool) -> Iterator[Change]:
        old, new = self.old.verdict, self.new.verdict
        if old == new:
            return
        counts, remark = _is_worse(old, new), ""
        if counts and self.new.known is not None:
            counts, remark = False, ", which the case declares as known"
        elif counts and new == "inconclusive" and not numbers_worsened and self._may_be_chance():
            counts, remark = False, ", which a new seed can do"
        yield self._change("verdict", counts, f"{old} → {new}{remark}{_why(self.new)}")

    def slowdown(self) -> Iterator[Change]:
        old, new = self.old.ess_per_second, self.new.ess_per_second
        if old and new and old > _SLOWDOWN * new:
            message = f"ESS per second fell from {old:,.0f} to {new:,.0f}; machines differ too"
            yield self._change("speed", False, message)

    def _may_be_chance(self) -> bool:
        """Whether the same effort gave other numbers, and those are why the check fell short."""
        old, new = self.old, self.new
        same_numbers = all(
            getattr(old, name) == getattr(new, name) for name in ("ess", "estimate", "parameters")
        )
        if same_numbers or not (self.same_effort and self.comparisons):
            return False
        if new.kind != "diagnostics":
            return True
        share = DIVERGENT_SHARE_PER_TOLERANCE * (self.run.settings.tolerance or 0.0)
        diverged = (new.divergences or 0) > share * noise.total_draws(new)
        return diverged or (new.rhat or 0) > MAX_RHAT or (new.ess or 0) < MIN_ESS

    def _diagnostics(self, case: CaseResult) -> list[Check]:
        return [c for c in case.checks if (c.kind, c.engine) == ("diagnostics", self.new.engine)]

    def _change(self, kind: ChangeKind, regression: bool, message: str) -> Change:
        return _about(self.new_case, self.new, kind, regression, message)


def _case_changes(old: CaseResult, new: CaseResult) -> Iterator[Change]:
    before, now = _checks(old), _checks(new)
    # An engine that breaks leaves one check in place of all that it would have had.
    was_broken, is_broken = (
        {check.engine for check in case.checks if check.verdict == "error"} for case in (old, new)
    )
    for key, check in (before | now).items():
        if key not in now and check.engine not in is_broken:
            yield _about(new, check, "vanished", True, "the check is no longer run")
        elif key not in before and (check.engine not in was_broken or check.verdict == "fail"):
            counts = check.verdict != "pass" and check.known is None
            yield _about(new, check, "added", counts, f"a new check: {check.verdict}{_why(check)}")
    if _data_differ(old, new):
        message = "the data differ, so only verdicts are compared"
        yield Change(kind="data", regression=False, case=new.name, message=message)
    explained = any(check.verdict == new.verdict and check.known is None for check in new.checks)
    if _is_worse(old.verdict, new.verdict) and not explained:
        message = f"{old.verdict} → {new.verdict}"
        yield Change(kind="verdict", regression=True, case=new.name, message=message)


def _about(case: CaseResult, check: Check, kind: ChangeKind, counts: bool, message: str) -> Change:
    where: dict[str, Any] = {"case": case.name, "check": check.kind, "engine": check.engine}
    return Change(kind=kind, regression=counts, message=message, **where)


def _why(check: Check) -> str:
    return "" if check.verdict == "pass" else f": {check.message}"


def _checks(case: CaseResult) -> dict[tuple[str, str | None, int], Check]:
    """By kind and engine, and by order where a sampler and an evidence engine share a name."""
    seen: Counter[tuple[str, str | None]] = Counter()
    found: dict[tuple[str, str | None, int], Check] = {}
    for check in case.checks:
        seen[check.kind, check.engine] += 1
        found[check.kind, check.engine, seen[check.kind, check.engine]] = check
    return found


def _is_worse(old: Verdict, new: Verdict) -> bool:
    return BEST_TO_WORST.index(new) > BEST_TO_WORST.index(old)


def _data_differ(old: CaseResult, new: CaseResult) -> bool:
    return bool(old.data_hash and new.data_hash) and old.data_hash != new.data_hash


def _differing(
    old: Mapping[str, Any], new: Mapping[str, Any]
) -> dict[str, tuple[str | None, str | None]]:
    def shown(value: Any) -> str | None:
        if isinstance(value, dict):
            value = tuple(f"{key}={each}" for key, each in value.items())
        if isinstance(value, tuple):
            return ", ".join(map(str, value)) or None
        return None if value is None else str(value)

    names = [name for name in {**old, **new} if old.get(name) != new.get(name)]
    return {name: (shown(old.get(name)), shown(new.get(name))) for name in names}
