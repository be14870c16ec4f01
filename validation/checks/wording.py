"""What a check of draws says: which parameter is off, and by how much."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, Context
from math import ceil

from bayestwin.results.records import ParameterResult
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.stages import Look
from bayestwin.validation.checks.statistics import TAIL, Statistic

_NAMED = 3


def at_most(value: float) -> float:
    """Two digits, rounded up: a rounded bound must not claim more than the true one."""
    return float(Context(2, ROUND_CEILING).create_decimal(repr(float(value))))


def round_up(count: float) -> int:
    return ceil(at_most(count))


def about_draws(
    look: Look,
    verdict: Verdict,
    parameters: Mapping[str, ParameterResult],
    shape: tuple[int, ...],
    particles: bool,
    remedy: str | None = None,
) -> str:
    """`remedy` is what a verdict would take, if not more draws."""
    mean, scale = at_most(look.bound("mean")), at_most(look.bound("scale"))
    bounds = f"{mean:g} sd in a mean and {percent(scale)} in a scale"
    if verdict == "pass":
        return f"errors above {bounds} are ruled out"
    if look.rejected:
        findings = _findings(look, parameters)
        return findings if verdict == "fail" else f"{findings}; fresh seeds did not confirm it"
    runs, draws = shape
    needed = (
        f"{round_up(runs * look.growth):,} runs"
        if particles
        else f"{runs} × {round_up(draws * look.growth):,} draws"
    )
    doubt = look.weak or f"errors of up to {bounds} are not ruled out"
    if not look.weak and look.bound("dependence") >= look.tolerances["dependence"]:
        doubt += f", nor {at_most(look.bound('dependence')):g} in a correlation"
    return f"{doubt}; a verdict would take {remedy or f'about {needed}'}"


def percent(share: float) -> str:
    return f"{100 * share:.2g}%" if abs(share) < 0.1 else f"{100 * share:,.0f}%"


def _findings(look: Look, parameters: Mapping[str, ParameterResult]) -> str:
    """The plainest first: an error in a marginal also shows in its tails and conditionals."""

    def plainness(statistic: Statistic) -> tuple[bool, bool, float]:
        moment = statistic.kind in ("mean", "scale") and not statistic.conditional
        seen = moment and _shows_in_parameter(statistic, parameters[statistic.parameter])
        size = abs(statistic.error) / look.tolerances.get(statistic.kind, TAIL)
        return seen, not statistic.conditional and not moment, size

    ranked = sorted(look.rejected, key=plainness, reverse=True)
    plain = [s for s in ranked if plainness(s)[0]] or ranked
    text = "; ".join(_finding(s, parameters.get(s.parameter)) for s in plain[:_NAMED])
    return text + (f"; and {len(plain) - _NAMED} more" if len(plain) > _NAMED else "")


def _shows_in_parameter(statistic: Statistic, parameter: ParameterResult) -> bool:
    error, se = _moment(statistic, parameter)
    return error * statistic.error > 0 and abs(error) > 3 * se


def _moment(statistic: Statistic, parameter: ParameterResult) -> tuple[float, float]:
    if statistic.kind == "mean":
        return parameter.mean_error, parameter.mean_error_se
    return parameter.scale_error, parameter.scale_error_se


def _finding(statistic: Statistic, parameter: ParameterResult | None) -> str:
    name, error, se = statistic.parameter, statistic.error, statistic.se
    if statistic.kind == "dependence":
        return (
            f"{name} and {statistic.other}: wrong dependence, with a correlation of "
            f"{error:+.2f} (±{se:.2g}) between scores that should have none"
        )
    if statistic.kind not in ("mean", "scale"):
        return f"{name}: {percent(error + TAIL)} of draws in the {statistic.kind} that holds 1%"
    if statistic.conditional or parameter is None:
        name += " given other parameters"
    elif _shows_in_parameter(statistic, parameter):
        error, se = _moment(statistic, parameter)
    else:
        name += " (wrong shape; in normal scores)"
    if statistic.kind == "mean":
        return f"{name}: mean {abs(error):.2g} sd too {'high' if error > 0 else 'low'} (±{se:.1g})"
    size = "large" if error > 0 else "small"
    return f"{name}: sd {percent(abs(error))} too {size} (±{100 * se:.1g}%)"
