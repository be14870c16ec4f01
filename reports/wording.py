"""What a check's record says, in words."""

from bayestwin.reports.text import amount, bound, number, percent_bound, resolved, with_error
from bayestwin.results.records import Check, CheckKind

MARKS = {
    "pass": "✓",
    "fail": "✗",
    "inconclusive": "?",
    "error": "!",
    "known": "◇",
    "concern": "▲",
    "warning": "▲",
    "no concern": "✓",
    "caveat": "◇",
    "not made": "–",
}
# A table's cell that holds a marked status alone is shown in that status's colour.
STATUS_OF = {f"{mark} {word}": word for word, mark in MARKS.items()}

KINDS: dict[CheckKind, str] = {
    "identity": "identity",
    "diagnostics": "diagnostics",
    "posterior": "posterior",
    "predictive": "predictive",
    "evidence": "evidence",
    "sbc": "SBC",
}


def is_known(check: Check) -> bool:
    """Whether the check did not pass, and its case said so beforehand."""
    return check.known is not None and check.verdict != "pass"


def status(check: Check) -> str:
    return "known" if is_known(check) else check.verdict


def marked(word: str) -> str:
    return f"{MARKS[word]} {word}"


def label(check: Check) -> str:
    return KINDS[check.kind] + (f" ({check.engine})" if check.engine else "")


def remarks(check: Check) -> list[str]:
    """What follows the message: what the case expected."""
    if is_known(check):
        return [f"Known, and left out of the verdict (its own is {check.verdict}): {check.known}"]
    return (
        [] if check.known is None else [f"It passed, though it was expected not to: {check.known}"]
    )


def explanation(check: Check) -> str:
    return " — ".join([check.message, *remarks(check)])


def accuracy(check: Check) -> str:
    """The check's error in a few characters, or nothing if it measured none."""
    if check.gap is not None:
        return f"gap {number(check.gap, '.2g')} nats"
    if check.estimate is not None and check.reference is not None:
        return f"error {with_error(check.estimate - check.reference, check.se, sign='+')} nats"
    return ", ".join(_bounds(check))


def _bounds(check: Check) -> list[str]:
    bounds = []
    if check.mean_bound is not None:
        bounds.append(f"mean ≤ {bound(check.mean_bound)} sd")
    if check.scale_bound is not None:
        bounds.append(f"scale ≤ {percent_bound(check.scale_bound)}")
    return bounds


def measurements(check: Check) -> list[tuple[str, str]]:
    """Each number that the check recorded, with its name."""
    found = []
    for name, value, spec in (
        ("Largest gap, nats", check.gap, ".2g"),
        ("Rounding allows", check.allowed_gap, ".2g"),
        ("R-hat", check.rhat, ".3f"),
        ("ESS", check.ess, ",.0f"),
        ("ESS per draw", check.ess_per_draw, ".2g"),
        ("Divergences", check.divergences, ","),
        ("Fits", check.fits, ","),
        ("Failed", check.failed_fits, ","),
        ("Mixed poorly", check.unmixed_fits, ","),
        ("With divergences", check.divergent_fits, ","),
    ):
        if value is not None:
            found.append((name, number(value, spec)))
    if check.ess_per_second is not None:
        found.append(("ESS per second", amount(check.ess_per_second)))
    if check.verdict != "pass" and (bounds := _bounds(check)):
        found.append(("Errors not ruled out", ", ".join(bounds)))
    if check.estimate is not None:
        found.append(("Log evidence", with_error(check.estimate, check.se)))
    if check.interval is not None:
        found.append(("95% interval", " to ".join(resolved(x, check.se) for x in check.interval)))
    if check.reference is not None:
        exact = resolved(check.reference, check.se)
        inexact = with_error(check.reference, check.reference_se)
        found.append(("Reference", inexact if check.reference_se else exact))
    return found
