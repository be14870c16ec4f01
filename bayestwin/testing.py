"""Assertions for tests. Those of one test run share a false-alarm budget of 1e-4.

Each takes the arguments of `bayestwin.validate`, and returns its result if that is a pass. The
exception is `assert_unchanged`, which checks the model itself and runs no sampler.
"""

from __future__ import annotations

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bayestwin.budget import current_account
from bayestwin.errors import InputError, NotDerivable
from bayestwin.reports.wording import explanation, is_known, label, marked
from bayestwin.results.records import CaseResult, Check, CheckKind, Result
from bayestwin.results.verdict import Verdict, worst

if TYPE_CHECKING:
    from bayestwin.derivation.twin.derived import DerivedTwin

__all__ = [
    "Inconclusive",
    "KnownFailure",
    "assert_evidence",
    "assert_identity",
    "assert_posterior",
    "assert_unchanged",
    "assert_valid",
]

__tracebackhide__ = True


class Inconclusive(AssertionError):
    """Nothing failed, but an error as large as the tolerance is not ruled out.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.Reference(log_evidence=-3.0)
    >>> try:
    ...     bt.testing.assert_evidence(reference=exact, log_evidence=(-3.0, 2.0))
    ... except bt.testing.Inconclusive:
    ...     print("the standard error is too large")
    the standard error is too large
    """


class KnownFailure(UserWarning):
    """A check did not pass, and its case had declared that it would not.

    Examples
    --------
    >>> import warnings
    >>> import bayestwin as bt
    >>> exact = bt.Reference(log_evidence=-3.0)
    >>> case = bt.Case("a", None, exact, known={"supplied:evidence": "a constant is dropped"})
    >>> with warnings.catch_warnings(record=True, action="always") as caught:
    ...     result = bt.testing.assert_valid(case, log_evidence=(-9.0, 0.01))
    >>> caught[0].category.__name__
    'KnownFailure'
    """


def assert_valid(target: Any, reference: Any = None, **options: Any) -> Result:
    """Every check that `validate` runs on the target passes.

    Parameters
    ----------
    target, reference
        As for `bayestwin.validate`.
    **options
        Those of `bayestwin.validate`, but for ``false_alarm``.

    Returns
    -------
    Result
        The result, if it is a pass. A failure raises AssertionError, and an inconclusive result
        raises `Inconclusive`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> case = bt.Case("mean", None, exact)
    >>> bt.testing.assert_valid(case, draws=exact.sample(5000, seed=1)).verdict
    'pass'
    """
    return _asserted(None, target, reference, options)


def assert_posterior(target: Any = None, reference: Any = None, **options: Any) -> Result:
    """|mean − exact| < T·sd and |sd/exact − 1| < T/2 for each parameter, with T the `tolerance`.

    The draws come from `sampler`, or are given as `draws`. A model that differs from its
    reference by a constant passes, as its posterior is right.

    Parameters
    ----------
    target, reference
        As for `bayestwin.validate`.
    **options
        Those of `bayestwin.validate`, but for ``false_alarm``.

    Returns
    -------
    Result
        The result, if it is a pass. A failure raises AssertionError, and an inconclusive result
        raises `Inconclusive`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> bt.testing.assert_posterior(reference=exact, draws=exact.sample(5000, seed=1)).verdict
    'pass'
    """
    return _asserted("posterior", target, reference, {"evidence": "none", **options})


def assert_evidence(target: Any = None, reference: Any = None, **options: Any) -> Result:
    """|log Ẑ − log Z| < `evidence_tolerance`, in nats.

    The estimate comes from the engine `evidence`, or is given as `log_evidence=(estimate, se)`.

    Parameters
    ----------
    target, reference
        As for `bayestwin.validate`.
    **options
        Those of `bayestwin.validate`, but for ``false_alarm``.

    Returns
    -------
    Result
        The result, if it is a pass. A failure raises AssertionError, and an inconclusive result
        raises `Inconclusive`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.Reference(log_evidence=-3.0)
    >>> bt.testing.assert_evidence(reference=exact, log_evidence=(-3.01, 0.02)).verdict
    'pass'
    """
    return _asserted("evidence", target, reference, {"sampler": "none", **options})


def assert_identity(target: Any, reference: Any = None, **options: Any) -> Result:
    """log p(θ, D) − log p(θ | D) = log p(D) to rounding, in the bulk and the tails. No sampling.

    Parameters
    ----------
    target, reference
        As for `bayestwin.validate`.
    **options
        Those of `bayestwin.validate`, but for ``false_alarm``.

    Returns
    -------
    Result
        The result, if it is a pass. A failure raises AssertionError, and an inconclusive result
        raises `Inconclusive`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> y = [1.2, 0.4, 2.1, 1.7]
    >>> model, exact = bt.models.Gaussian().build(y), bt.analytic.Gaussian().fit(y)
    >>> bt.testing.assert_identity(model, exact).verdict
    'pass'
    """
    engines = {"sampler": "none", "evidence": "none"}
    return _asserted("identity", target, reference, {**engines, **options})


def assert_unchanged(
    model: Any, path: str | Path, *, update: bool = False, **options: Any
) -> DerivedTwin:
    """The model's log evidence, means, sds and intervals are those in a file, within their errors.

    It runs no sampler. A reparameterisation passes, if the variables that it keeps have the same
    names.

    Parameters
    ----------
    model
        As for `bayestwin.derive`, or a twin.
    path : str or Path
        The JSON file, which ``pytest --bayestwin-update`` writes. Commit it with the test.
    update : bool, default False
        Write the file, as that option does.
    **options
        Those of `bayestwin.derive`, such as ``data``, ``var_names`` and ``precision``.

    Returns
    -------
    DerivedTwin
        The model's twin. A change or a missing file raises AssertionError, and a model without a
        twin raises `Inconclusive`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> model = bt.models.Gaussian().build([1.2, 0.4, 2.1, 1.7])
    >>> twin = bt.testing.assert_unchanged(model, "gaussian.json", update=True)
    >>> twin = bt.testing.assert_unchanged(model, "gaussian.json")
    """
    from bayestwin._api import snapshots
    from bayestwin._api.derive import derive
    from bayestwin.derivation.twin.derived import DerivedTwin

    account, file = current_account(), Path(path).expanduser()
    update = update or account.update
    if not (update or file.exists()):
        raise AssertionError(f"{file} does not exist. To write it, run pytest --bayestwin-update")
    old = None if update else snapshots.read_snapshot(file)
    if isinstance(twin := model, DerivedTwin):
        if options:
            raise InputError(f"a twin is already derived, so it takes no `{min(options)}`")
    else:
        defaults: dict[str, Any] = _defaults(options) | ({"prob": old.prob} if old else {})
        try:
            twin = derive(model, **defaults | options)
        except NotDerivable as reason:
            raise Inconclusive(f"the model has no twin to compare: {reason}") from None
    if old is None:
        snapshots.write_snapshot(twin, file)
    elif lines := snapshots.changes_since(old, twin, options.get("var_names")):
        start = f"The model no longer gives what {file} holds:"
        end = "If that is intended, run pytest --bayestwin-update and commit the file."
        raise AssertionError("\n".join([start, *(f"  {line}" for line in lines), end]))
    return twin


def _asserted(
    kind: CheckKind | None, target: Any, reference: Any, options: dict[str, Any]
) -> Result:
    if target is None and reference is None:
        raise InputError("an assertion needs a target or a reference")
    result = _validated(target, reference, options)
    verdicts: list[Verdict] = []
    lines = []
    for case in result.cases:
        verdict, checks = _outcome(case, kind)
        verdicts.append(verdict)
        lines += [_line(case, check) for check in checks]
        if verdict != "pass" and not checks:
            lines.append(f"{marked(verdict)} {case.name}: {' '.join(case.notes)}")
        for check in filter(is_known, case.checks):
            warnings.warn(_line(case, check), KnownFailure, stacklevel=3)
    if (verdict := worst(verdicts)) == "pass":
        return result
    lines += [f"Reproduce: {result.command}"] if result.command else []
    raise (Inconclusive if verdict == "inconclusive" else AssertionError)("\n".join(lines))


def _validated(target: Any, reference: Any, options: dict[str, Any]) -> Result:
    if "false_alarm" in options:
        raise InputError("assertions share the run's budget; set it with --bayestwin-false-alarm")
    from bayestwin._api.validate import validate

    account = current_account()
    share = account.spend()
    defaults: dict[str, Any] = _defaults(options) | {"command": account.command}
    if account.out:
        defaults["out"] = account.out / str(account.assertions)
    return validate(target, reference, false_alarm=share, **defaults | options)


def _defaults(options: dict[str, Any]) -> dict[str, Any]:
    """A default of ours must not clash with PyMC's name for the same option."""
    seed = {} if options.get("random_seed") is not None else {"seed": current_account().seed}
    return seed | ({} if "progressbar" in options else {"progress": False})


def _outcome(case: CaseResult, kind: CheckKind | None) -> tuple[Verdict, list[Check]]:
    """The case's verdict on what is asserted, and the checks that stand in the way of a pass."""
    against = [check for check in case.checks if check.verdict != "pass" and not is_known(check)]
    if kind is None:
        return case.verdict, against
    counted = [c for c in against if not (kind == "posterior" and _is_constant_gap(c))]
    if not any(c.kind == kind or c.verdict == "error" for c in case.checks):
        raise InputError(" ".join([f"{case.name}: no {kind} check was run.", *case.notes]))
    if len(counted) == len(against):
        return case.verdict, counted
    return worst(["pass", *(check.verdict for check in counted)]), counted


def _is_constant_gap(check: Check) -> bool:
    return check.kind == "identity" and check.blame == "evidence-constant"


def _line(case: CaseResult, check: Check) -> str:
    return f"{marked(check.verdict)} {case.name}, {label(check)}: {explanation(check)}"
