"""What the ranks say: the reading of their shape, what is ruled out, and the fits that failed."""

from __future__ import annotations

from bayestwin.density.simulation import DENSITIES
from bayestwin.results.verdict import Verdict
from bayestwin.validation.checks.stages import Assessment
from bayestwin.validation.checks.statistics import CheckStatistic
from bayestwin.validation.checks.wording import percent, round_up
from bayestwin.validation.sbc.ranks import MIN_ESS
from bayestwin.validation.sbc.tally import Trouble

# A message lists so many names, to stay on a line or two.
_NAMED = 3
# Further out, nearly every rank is at an end, and ranks cannot tell how far the truth lies beyond.
_MEASURABLE = {"mean": 2.0, "scale": 0.6}


def message(
    assessment: Assessment, verdict: Verdict, fits: int, trouble: Trouble, limit: float
) -> str:
    mean, scale = assessment.bound("mean"), assessment.bound("scale")
    bounds = f"{mean:.2g} sd in a mean and {percent(scale)} in a scale"
    if assessment.broken:
        return _counts(trouble)
    if verdict == "pass":
        text = f"ranks look uniform; on average, errors above {bounds} are ruled out"
    elif assessment.rejected:
        text = _findings(assessment) + (
            "" if verdict == "fail" else "; fresh seeds did not confirm it"
        )
    elif trouble.share > limit:
        text = f"no pass is possible when over {limit:.0%} of the fits fail or mix poorly"
        text += "; try more `samples`" if trouble.unmixed > trouble.failed else ""
    else:
        text = f"errors of up to {bounds} are not ruled out; {_needed(assessment, fits)}"
    return f"{text}; {_counts(trouble)}"


def readings(assessment: Assessment) -> dict[str, tuple[str, str]]:
    """For each quantity that rejects, worst first: its shape in a word or two, and the sizes."""
    by_name: dict[str, list[CheckStatistic]] = {}
    for statistic in sorted(assessment.rejected, key=lambda s: -abs(s.deviate)):
        by_name.setdefault(statistic.parameter, []).append(statistic)
    moments: dict[str, list[CheckStatistic]] = {name: [] for name in by_name}
    for s in assessment.statistics:
        # A bias spreads the ranks too, so the estimates name the fault and not the tests.
        if s.parameter in by_name and s.kind in _MEASURABLE and _is_plain(s):
            moments[s.parameter].append(s)
    found = {}
    for name, rejected in by_name.items():
        plain = moments[name] or [s for s in rejected if s.kind not in _MEASURABLE][:1]
        shapes, sizes = zip(*map(_reading, plain or rejected[:1]), strict=True)
        found[name] = " and ".join(shapes), ", ".join(sizes)
    return found


def _is_plain(statistic: CheckStatistic) -> bool:
    return abs(statistic.error) > 3 * statistic.se


def _reading(s: CheckStatistic) -> tuple[str, str]:
    if s.kind not in _MEASURABLE:
        quantile = float(s.other)
        return "wrong shape", (
            f"{percent(quantile + s.error)} of true values lie below the draws' "
            f"{percent(quantile)} quantile"
        )
    far = abs(s.error) > _MEASURABLE[s.kind]
    if s.kind == "mean":
        size = "over 2 sd" if far else f"{abs(s.error):.2f} ± {s.se:.2f} sd"
        return f"biased {'high' if s.error > 0 else 'low'}", f"mean off by {size}"
    size = "over 60%" if far else f"{100 * abs(s.error):.0f} ± {100 * s.se:.0f}%"
    return f"too {'wide' if s.error > 0 else 'narrow'}", f"sd off by {size}"


def _findings(assessment: Assessment) -> str:
    found = readings(assessment)
    # Any fault in the parameters shows in the densities too, so they come last.
    names = sorted(found, key=lambda name: name in DENSITIES)
    text = "; ".join(f"{name}: {found[name][0]} ({found[name][1]})" for name in names[:_NAMED])
    if names[0] in DENSITIES:
        text += "; no single parameter shows it, so the sampler may ignore "
        text += "data, or " * (DENSITIES[-1] in names) + "the dependence between parameters"
    return text + (f"; and {len(names) - _NAMED} more" if len(names) > _NAMED else "")


def _needed(assessment: Assessment, fits: int) -> str:
    """For a right sampler to pass, the tolerance must hold its margin and its chance error."""
    growth = 1.0
    for s in (s for s in assessment.statistics if s.kind in assessment.tolerances):
        if (room := assessment.tolerances[s.kind] - s.reference_error) <= 0:
            return "the fits that failed or mixed poorly could hide that much"
        growth = max(
            growth, ((s.margin(assessment.rule.miss) - s.reference_error + 3.5 * s.se) / room) ** 2
        )
    return f"a verdict would take about {round_up(fits * max(growth, 1.5)):,} fits"


def _counts(trouble: Trouble) -> str:
    parts = [f"{trouble.failed:,} of {trouble.fits:,} fits failed"]
    if trouble.reasons:
        reason = min(trouble.reasons, key=lambda reason: (-trouble.reasons[reason], reason))
        parts[0] += f" ({'' if trouble.reasons[reason] == trouble.failed else 'such as '}{reason})"
    if trouble.unmixed:
        parts.append(f"{trouble.unmixed:,} mixed poorly (ESS under {MIN_ESS})")
    if trouble.diverged:
        parts.append(f"{trouble.diverged:,} had divergences")
    return ", ".join(parts)
