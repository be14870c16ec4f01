"""The figures of any result as a pandas table, at their full precision."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import pandas as pd

from bayestwin.errors import InputError, unknown_name
from bayestwin.results.audit import AuditResult
from bayestwin.results.calibration import Calibration
from bayestwin.results.changes import Diff
from bayestwin.results.comparison import Comparison
from bayestwin.results.evidence import BridgeEstimate, EvidenceResult
from bayestwin.results.fit import FitComparison
from bayestwin.results.lectures import Lectures
from bayestwin.results.records import Result
from bayestwin.results.sameness import Sameness
from bayestwin.results.shown import Shown, VarNames

type Row = Mapping[str, Any]

_ESTIMATES = "mean sd lower upper"
_JUDGED = (
    f"{_ESTIMATES} reference_mean reference_sd reference_lower reference_upper "
    "mean_error scale_error tail_error ess flagged"
)


def frame_of(result: Shown, var_names: VarNames = None) -> pd.DataFrame:
    index, rows = _rows(result)
    frame = pd.DataFrame(list(rows))
    if frame.empty:
        return frame
    spelled = _as_in_arviz(frame["parameter"]) if "parameter" in index else {}
    if var_names is not None:
        if "parameter" not in index:
            raise InputError("this result has no row for each parameter, so no `var_names`")
        frame = frame[frame["parameter"].isin(chosen_elements(frame["parameter"], var_names))]
    if "parameter" in index:
        frame["parameter"] = frame["parameter"].map(spelled.__getitem__)
    # A level that is the same in every row, such as the one case, would only be in the way.
    same = [level for level in index[:-1] if frame[level].nunique() == 1]
    return frame.drop(columns=same).set_index([level for level in index if level not in same])


def chosen_elements(elements: Iterable[str], var_names: VarNames) -> list[str]:
    """By their own names or their variables'. As in ArviZ, ``"~name"`` leaves one out."""
    asked = [var_names] if isinstance(var_names, str) else list(var_names or ())
    names = {e: {e, other, e.partition("[")[0]} for e, other in _as_in_arviz(elements).items()}
    for name in (each.removeprefix("~") for each in asked):
        if not any(name in own for own in names.values()):
            raise unknown_name("variable", name, dict.fromkeys(n.partition("[")[0] for n in names))
    wanted = {name for name in asked if not name.startswith("~")}
    unwanted = {name[1:] for name in asked if name.startswith("~")}
    return [e for e, own in names.items() if (own & wanted or not wanted) and not own & unwanted]


def _as_in_arviz(elements: Iterable[str]) -> dict[str, str]:
    """ArviZ puts a space after each comma between two axes. A comma may also be part of a label."""
    spelled = {each: each for each in elements}
    variables: dict[str, list[str]] = {}
    for each in spelled:
        variables.setdefault(each.partition("[")[0], []).append(each)
    for stem, own in variables.items():
        indices = [each[len(stem) + 1 : -1].split(",") for each in own]
        axes = [set(labels) for labels in zip(*indices, strict=False)]
        is_grid = len({*map(len, indices)}) == 1 and math.prod(map(len, axes)) == len(own)
        if len(axes) > 1 and is_grid and not any(label[:1] == " " for i in indices for label in i):
            spelled |= {
                each: f"{stem}[{', '.join(i)}]" for each, i in zip(own, indices, strict=True)
            }
    return spelled


def _rows(result: Any) -> tuple[Sequence[str], Iterable[Row]]:
    """The names of the index, and the rows."""
    match result:
        case Result():
            return _of_run(result)
        case EvidenceResult():
            figures = "log_evidence se log_bayes_factor log_bayes_factor_se probability"
            return ["model"], (
                _row(m, figures, model=m.name)
                | {
                    "bayes_factor": _exp(m.log_bayes_factor),
                    "method": m.method,
                    "reliable": m.reliable,
                }
                for m in result.models
            )
        case BridgeEstimate():
            figures = "log_evidence se modes pareto_k rhat diverging"
            return ["method"], [_row(result, figures, method="bridge")]
        case Comparison():
            figures = (
                "verdict mean_error sd_ratio tail_error draws seconds compile_seconds "
                "equivalent_draws accuracy_per_second"
            )
            return ["engine"], (_row(each, figures, engine=each.name) for each in result.engines)
        case Sameness():
            figures = "mean_a mean_b shift se sd_ratio"
            return ["parameter"], (_row(s, figures, parameter=s.name) for s in result.shifts)
        case FitComparison():
            best = max(m.log_evidence for m in result.models)
            return ["model"], (
                _row(m, "log_evidence probability", model=m.name)
                | {"bayes_factor": _exp(m.log_evidence - best)}
                for m in result.models
            )
        case AuditResult():
            return ["model", "parameter"], (
                _row(each, f"{_ESTIMATES} rhat ess", model=model.name, parameter=each.name)
                for model in result.models
                for each in (model.posterior.estimates if model.posterior else ())
            )
        case Calibration():
            return _of_calibration(result)
        case Diff():
            figures = "case check engine kind regression p_value message"
            return ["change"], (_row(c, figures, change=at) for at, c in enumerate(result.changes))
        case Lectures():
            return ["section"], (
                _row(s, "lecture verdict", section=s.name) for s in result.sections
            )
    estimates = getattr(result, "posterior", {}).items()
    return ["parameter"], (_row(each, _ESTIMATES, parameter=name) for name, each in estimates)


def _of_run(result: Result) -> tuple[Sequence[str], Iterable[Row]]:
    """A row for each parameter that was judged, or for each check if none was."""
    checks = [(case.name, check) for case in result.cases for check in case.checks]
    judged = [
        _row(each, _JUDGED, case=case, engine=check.engine, parameter=each.name)
        for case, check in checks
        if check.kind != "predictive"
        for each in check.parameters
    ]
    if judged:
        return ["case", "engine", "parameter"], judged
    figures = "engine verdict estimate se reference gap message"
    return ["case", "check"], (_row(c, figures, case=case, check=c.kind) for case, c in checks)


def _of_calibration(result: Calibration) -> tuple[Sequence[str], Iterable[Row]]:
    rate = "count trials rate lower upper"
    rows = [
        _row(
            each.rejected,
            rate,
            of=each.source,
            event=f"stage {each.stage} rejects at {each.level:.2g}",
        )
        for each in result.false_alarms
    ]
    rows += [
        _row(
            getattr(each, verdict),
            rate,
            of=each.case,
            event=f"{each.fault} {each.size:g} {verdict}",
        )
        for each in result.detection
        for verdict in ("failed", "passed")
    ]
    return ["of", "event"], rows


def _row(record: object, fields: str, **index: Any) -> dict[str, Any]:
    """A figure that does not exist is nan, so that its column still holds numbers."""
    values = {name: getattr(record, name) for name in fields.split()}
    return index | {name: math.nan if value is None else value for name, value in values.items()}


def _exp(log: float | None) -> float:
    return math.nan if log is None else math.exp(log)
