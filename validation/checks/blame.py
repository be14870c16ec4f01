"""Where a failure lies. The identity decides: if it holds, model and reference are one."""

from collections.abc import Sequence
from dataclasses import replace

from bayestwin.results.records import SUPPLIED, Blame, Check

_WORDS: dict[Blame, str] = {
    "engine": "The engine is at fault, as model and reference agree",
    "model-or-reference": "Model and reference disagree",
    "evidence-constant": "Model and reference disagree by a constant",
    "predictive": "The posterior passed, so the two predictives disagree",
    "unknown": "Without the identity, the engine, the model or the reference may be at fault",
}
# The same, where the source of the reference decides the blame.
_SETTLED: dict[Blame | None, str] = {
    "engine": "The engine is at fault, as it was given this density",
    "unknown": "Two engines disagree, and either may be at fault",
}


def with_blame(checks: Sequence[Check], settled: Blame | None = None) -> list[Check]:
    """`settled` is the reference's own `blame`."""
    return [
        _blamed(check, checks, settled) if check.verdict == "fail" and not check.blame else check
        for check in checks
    ]


def _blamed(check: Check, checks: Sequence[Check], settled: Blame | None) -> Check:
    blame = settled or _blame(check, checks)
    words = _SETTLED.get(settled, _WORDS[blame])
    if blame == "engine" and check.engine == SUPPLIED:
        words = "Either the sampler is at fault, or it was given another model or other data"
    return replace(check, blame=blame, message=f"{check.message}. {words}")


def _blame(check: Check, checks: Sequence[Check]) -> Blame:
    if check.kind == "predictive" and any(
        (other.kind, other.engine, other.verdict) == ("posterior", check.engine, "pass")
        for other in checks
    ):
        return "predictive"
    identity = next((other for other in checks if other.kind == "identity"), None)
    if identity is None or identity.verdict not in ("pass", "fail"):
        return "unknown"
    if identity.blame == "evidence-constant" and check.kind != "evidence":
        return "engine"
    return identity.blame or "engine"
