"""What the report says of a reference: which it is, and what a pass against it shows."""

from typing import Any

from bayestwin.analytic import Posterior

_ON = "on these data and at these settings"
_WHOLE = f"A pass shows that model and reference agree and that the engines reproduce them, {_ON}."


def description_of(reference: Any) -> str:
    if reference is None:
        return "None"
    own = "A closed form" if isinstance(reference, Posterior) else "Your own reference"
    return getattr(reference, "description", own)


def scope_of(reference: Any) -> str:
    if reference is None:
        return "Without a reference nothing can pass."
    if hasattr(reference, "scope"):
        return reference.scope
    has_marginals = hasattr(reference, "marginals")
    parts = {
        "the log evidence": getattr(reference, "log_evidence", None) is not None,
        "the marginals": has_marginals,
        "the dependence between parameters": hasattr(reference, "normal_scores"),
    }
    if not has_marginals or len(reference.marginals) == 1:
        parts.popitem()
    if all(parts.values()) and hasattr(reference, "logpdf"):
        return _WHOLE
    given = " and ".join(part for part, is_given in parts.items() if is_given)
    lacking = " or ".join(part for part, is_given in parts.items() if not is_given)
    shown = f"A pass shows that the engines reproduce {given} of the reference, {_ON}."
    return f"{shown} It says nothing of {lacking}." if lacking else shown
