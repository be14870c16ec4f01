"""What every report opens with: the verdict, what was tested, and what was ruled out."""

from collections import Counter
from collections.abc import Callable, Iterable

from bayestwin.reports.text import bound, percent_bound
from bayestwin.reports.wording import KINDS, is_known, status
from bayestwin.results.records import CaseResult, Check, CheckKind, ParameterResult, Result
from bayestwin.results.verdict import BEST_TO_WORST
from bayestwin.words import count, listing

Finding = tuple[CaseResult, Check]

_OUTCOMES = {
    "fail": "failed",
    "error": "ended in an error",
    "inconclusive": "inconclusive",
    "known": "known not to pass",
    "pass": "passed",
}

_BOUNDED: dict[CheckKind, str] = {
    "posterior": "posterior sds",
    "predictive": "predictive sds",
    "sbc": "posterior sds, averaged over simulated data",
}


def all_checks(result: Result) -> list[Check]:
    return [check for case in result.cases for check in case.checks]


def failures_first(result: Result) -> list[CaseResult]:
    return sorted(result.cases, key=lambda case: -BEST_TO_WORST.index(case.verdict))


def urgency(check: Check) -> int:
    """Sorts real failures first, then known ones, then passes."""
    return list(_OUTCOMES).index(status(check))


def worst_first(check: Check) -> list[ParameterResult]:
    return sorted(
        check.parameters,
        key=lambda p: (not p.flagged, -max(abs(p.mean_error), 2 * abs(p.scale_error))),
    )


def findings(result: Result) -> dict[str, list[Finding]]:
    """The checks that a reader must see, under their headings. Empty headings are left out."""
    groups: dict[str, Callable[[Check], bool]] = {
        "What did not pass": lambda c: c.known is None and c.verdict != "pass" and not _is_sound(c),
        "No fault found, and no verdict": lambda c: c.known is None and _is_sound(c),
        "Known not to pass": is_known,
        "Unexpected passes": lambda c: c.known is not None and not is_known(c),
    }
    pairs = [(case, check) for case in result.cases for check in case.checks]
    pairs.sort(key=lambda pair: urgency(pair[1]))
    found = {title: [p for p in pairs if belongs(p[1])] for title, belongs in groups.items()}
    return {title: members for title, members in found.items() if members}


def _is_sound(check: Check) -> bool:
    """Whether the check lacks only more draws, or a reference that covers every parameter."""
    return check.verdict == "inconclusive" and bool(check.passing_tolerance or check.unjudged)


def tally(result: Result) -> str:
    counts = Counter(map(status, all_checks(result)))
    parts = [f"{counts[key]:,} {words}" for key, words in _OUTCOMES.items() if counts[key]]
    if not parts:
        return "No checks were run."
    return f"{count(counts.total(), 'check')}: {', '.join(parts)}."


def engines(checks: list[Check]) -> list[str]:
    return list(dict.fromkeys(check.engine for check in checks if check.engine))


def tested(result: Result) -> str:
    checks = all_checks(result)
    names = [case.name for case in result.cases]
    text = count(len(names), "case")
    if 0 < len(names) <= 6:
        text += f" ({', '.join(names)})"
    if used := engines(checks):
        text += " with " + listing([e if e != "supplied" else "supplied results" for e in used])
    if kinds := [word for kind, word in KINDS.items() if any(c.kind == kind for c in checks)]:
        text += f". Checks: {listing(kinds)}"
    return text + "."


def ruled_out(result: Result) -> list[str]:
    """For each kind of check, the weakest bound of those that passed, and of those that only
    lack draws."""
    claims = []
    for kind in KINDS:
        checks = [check for check in all_checks(result) if check.kind == kind]
        groups = {
            "": [check for check in checks if check.verdict == "pass"],
            ", inconclusive for want of draws": [c for c in checks if c.passing_tolerance],
        }
        for state, members in groups.items():
            n, claim = _claim(kind, members)
            if n:
                where = f"{n:,} of {count(len(checks), f'{KINDS[kind]} check')}{state}"
                confidence = "" if kind == "identity" else ", each with at least 95% confidence"
                claims.append(f"{claim} ({where}{confidence}).")
    if claims:
        return claims
    if any(c.verdict == "inconclusive" and c.mean_bound is not None for c in all_checks(result)):
        return ["Nothing for certain: the bounds below rest on draws that may be unreliable."]
    return ["Nothing: no check passed with a bound on its error."]


def _claim(kind: CheckKind, passed: list[Check]) -> tuple[int, str]:
    """How many of these checks support a claim, and the claim."""
    if kind == "identity" and passed:
        return len(passed), "A gap beyond rounding between model and reference at the points tried"
    if kind in _BOUNDED:
        bounds = [
            (check.mean_bound, check.scale_bound)
            for check in passed
            if check.mean_bound is not None and check.scale_bound is not None
        ]
        if bounds:
            mean, scale = map(max, zip(*bounds, strict=True))
            in_scores = {n for check in passed if not check.conditional for n in check.scores_only}
            conditional = sum(check.conditional for check in passed)
            return len(bounds), (
                f"Errors in a mean above {bound(mean)} {_BOUNDED[kind]}, "
                f"and in a scale above {percent_bound(scale)}"
                + f"; for {count(len(in_scores), 'parameter')}, the scale is that of normal scores"
                * bool(in_scores)
                + f"; in {count(conditional, 'check')}, only for one block of parameters given the "
                "others, and for no marginal" * bool(conditional)
            )
    if distances := [c.evidence_bound for c in passed if c.evidence_bound is not None]:
        return len(distances), (
            f"A log evidence more than {bound(max(distances))} nats from the reference's value"
        )
    return 0, ""


def by_cases(result: Result, texts_of: Callable[[CaseResult], Iterable[str]]) -> list[str]:
    """Each distinct text once, after the cases that it applies to."""
    cases: dict[str, list[str]] = {}
    for case in result.cases:
        for text in dict.fromkeys(filter(None, texts_of(case))):
            cases.setdefault(text, []).append(case.name)
    return [
        f"{'every case' if 1 < len(names) == len(result.cases) else ', '.join(names)}: {text}"
        for text, names in cases.items()
    ]
