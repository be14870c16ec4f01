"""What a pass against a reference shows, for the report."""

from bayestwin.reference import Reference

_ON = "on these data and at these settings"
_WHOLE = f"A pass shows that model and reference agree and that the engines reproduce them, {_ON}."
_CONDITIONAL = (
    "The reference knows only the distribution of one block of parameters given the others, and "
    "that is all that it judges. A pass says nothing of the other parameters, nor of any marginal "
    "mean or sd."
)


def scope_of(reference: Reference | None) -> str:
    if reference is None:
        return "Without a reference nothing can pass."
    if reference.conditional_scores and not reference.parameters:
        return f"{reference.scope} {_CONDITIONAL}".strip()
    if reference.scope:
        return reference.scope
    parts = {
        "the log evidence": "log_evidence" in reference.parts,
        "the marginals": bool(reference.parameters),
    }
    if len(reference.parameters) > 1:
        joint = reference.parts & {"normal_scores", "conditional_scores", "draws"}
        parts["the dependence between parameters"] = bool(joint)
    if all(parts.values()) and reference.logpdf:
        return _WHOLE
    given = " and ".join(part for part, is_given in parts.items() if is_given)
    lacking = " or ".join(part for part, is_given in parts.items() if not is_given)
    shown = f"A pass shows that the engines reproduce {given} of the reference, {_ON}."
    return f"{shown} It says nothing of {lacking}." if lacking else shown
