"""What a check of draws says: which parameter is off, and by how much."""

from collections.abc import Mapping, Sequence
from decimal import ROUND_CEILING, Context
from math import ceil

from bayestwin.results.records import Check, ParameterResult
from bayestwin.validation.checks.correlation import Correlation
from bayestwin.validation.checks.stages import Assessment
from bayestwin.validation.checks.statistics import TAIL, CheckStatistic

# A message lists so many names, to stay on a line or two.
_NAMED = 3
# How errors rank. An approximation that loses a correlation narrows the sds as a consequence.
_WEIGHTS = {"mean": 1, "scale": 2, "dependence": 4}


def at_most(value: float) -> float:
    """Two digits, rounded up: a rounded bound must not claim more than the true one."""
    return float(Context(2, ROUND_CEILING).create_decimal(repr(float(value))))


def round_up(count: float) -> int:
    return ceil(at_most(count))


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if abs(share) < 0.1 else f"{100 * share:,.0f}%"


def moment(name: str, kind: str, error: float, se: float) -> str:
    if kind == "mean":
        return f"{name}: mean {abs(error):.2g} sd too {'high' if error > 0 else 'low'} (±{se:.1g})"
    size = "large" if error > 0 else "small"
    return f"{name}: sd {percent(abs(error))} too {size} (±{percent(float(f'{se:.1g}'))})"


def own_error(error: CheckStatistic) -> str:
    """Of an error in the parameter's own units, or in scores given the other parameters."""
    name = error.parameter + " given other parameters" * error.conditional
    text = moment(name, error.kind, error.error, error.se)
    if error.is_quantile:
        return text.replace(": mean ", ": median ").replace(": sd ", ": 68% interval ")
    return text


def about_draws(
    check: Check,
    found: Assessment,
    widest: tuple[CheckStatistic, CheckStatistic],
    correlation: Correlation | None,
    shape: tuple[int, ...],
    particles: bool,
) -> str:
    """`widest` are the statistics behind the check's bounds on a mean and on a scale."""
    if found.impossible or found.rejected:
        findings = [found.impossible] if found.impossible else []
        if found.rejected and (found.outlook or not found.impossible):
            findings.append(_findings(found, {p.name: p for p in check.parameters}, correlation))
        if check.verdict != "fail":
            findings.append("fresh seeds did not confirm it")
        return ". ".join(filter(None, ["; ".join(filter(None, findings)), found.outlook]))
    mean, scale = (at_most(s.bound(found.rule.miss)) for s in widest)
    ruled_out = f"errors above {mean:g} sd in a mean and {percent(scale)} in a scale are ruled out"
    if widest[0].conditional:
        ruled_out = f"given the other parameters, {ruled_out}; this is all that is judged"
    else:
        ruled_out += _other_scales(check)
    if check.verdict == "pass":
        return ruled_out
    runs, draws = shape
    needed = (
        f"{round_up(runs * found.growth):,} runs"
        if particles
        else f"{runs} × {round_up(draws * found.growth):,} draws"
    )
    remedy = f"a verdict would take {found.remedy or f'about {needed}'}"
    if found.warning:
        return f"{found.warning}; {remedy}"
    uncertain = sorted(
        (s for s in found.statistics if s.kind in found.tolerances),
        key=lambda s: -s.bound(found.rule.miss) / found.tolerances[s.kind],
    )
    unbounded = (s for s in uncertain if s.bound(found.rule.miss) >= found.tolerances[s.kind])
    # A parameter's conditional scores mostly repeat its marginal ones, so each is named once.
    subjects: dict[tuple[str, str], str] = {}
    for s in unbounded:
        subjects.setdefault((s.parameter, s.other), _subject(s))
    least_certain = ", ".join(list(subjects.values())[:_NAMED])
    return (
        f"no fault was found, and {ruled_out}. Least certain: {least_certain}. These draws pass at "
        f"a tolerance of {check.passing_tolerance:g}; at {found.tolerances['mean']:g}, {remedy}"
    )


def _other_scales(check: Check) -> str:
    """Where the scale that is bounded is not the sd."""
    remarks = []
    if heavy := [p.name for p in check.parameters if p.width_error is not None]:
        remarks.append(
            f"for {listed(heavy, ', ')}, with heavy tails, the scale is the width of the central "
            "68% interval"
        )
    if check.scores_only:
        remarks.append(f"for {listed(check.scores_only, ', ')}, the scale is that of normal scores")
    return f" ({'; '.join(remarks)})" if remarks else ""


def _subject(statistic: CheckStatistic) -> str:
    if statistic.kind == "dependence":
        return f"the dependence of {statistic.parameter} and {statistic.other}"
    given = " given other parameters" * statistic.conditional
    return f"the {statistic.kind} of {statistic.parameter}{given}"


def listed(items: Sequence[str], separator: str) -> str:
    more = f"{separator}and {len(items) - _NAMED:,} more" if len(items) > _NAMED else ""
    return separator.join(items[:_NAMED]) + more


def _findings(
    found: Assessment, parameters: Mapping[str, ParameterResult], correlation: Correlation | None
) -> str:
    """The largest error in the parameters themselves first, and errors in scores if there is none.

    An error in a marginal shows in its tails and conditionals too, so those add nothing to it.
    """
    own: list[tuple[float, str]] = []
    if correlation:
        own.append(_wrong_correlation(correlation))
    in_scores: list[tuple[float, str]] = []
    for s in found.rejected:
        if s.kind in ("mean", "scale") and not s.conditional:
            p = parameters[s.parameter]
            error, se = (
                (p.mean_error, p.mean_error_se)
                if s.kind == "mean"
                else (p.scale_error, p.scale_error_se)
            )
            if p.reference_sd and error * s.error > 0 and abs(error) > 3 * se:
                own.append((_WEIGHTS[s.kind] * abs(error), moment(p.name, s.kind, error, se)))
                continue
        in_scores.append((_WEIGHTS.get(s.kind, 10) * abs(s.error), _in_scores(s)))
    told = own if own or found.impossible else in_scores
    return listed([text for _, text in sorted(told, reverse=True)], "; ")


def _wrong_correlation(correlation: Correlation) -> tuple[float, str]:
    found, expected = correlation.found, correlation.expected
    theirs = "makes them dependent" if expected is None else f"has {expected:+.2f}"
    return _WEIGHTS["dependence"] * (1.0 if expected is None else abs(found - expected)), (
        f"{' and '.join(correlation.names)}: wrong dependence, with a correlation of "
        f"{found:+.2f} where the reference {theirs}"
    )


def _in_scores(statistic: CheckStatistic) -> str:
    name, error, se = statistic.parameter, statistic.error, statistic.se
    if statistic.kind == "outlier":
        return statistic.finding
    if statistic.kind == "dependence":
        return (
            f"{name} and {statistic.other}: wrong dependence, with a covariance of "
            f"{error:+.2f} (±{se:.2g}) between scores that should have none"
        )
    if statistic.kind not in ("mean", "scale"):
        return f"{name}: {percent(error + TAIL)} of draws in the {statistic.kind} that holds 1%"
    name += " given other parameters" if statistic.conditional else ", in normal scores"
    return moment(name, statistic.kind, error, se)
