"""The exact answer for a table. Every number is finite: one that does not exist is None."""

import json
from dataclasses import asdict, dataclass


@dataclass(frozen=True, kw_only=True)
class ParameterSummary:
    """A parameter's posterior mean, sd and central interval."""

    mean: float | None
    sd: float | None
    lower: float | None
    upper: float | None


@dataclass(frozen=True, kw_only=True)
class FitResult:
    """log p(D) and p(θ | D) from `n` observations, with intervals that hold `prob`.

    `posterior` is in the model's order. `notes` tell of rows that were left out.
    """

    kind: str
    n: int
    log_evidence: float
    prob: float
    posterior: dict[str, ParameterSummary]
    notes: tuple[str, ...] = ()

    def to_json(self) -> str:
        """The record as strict JSON."""
        return json.dumps(asdict(self), indent=2, allow_nan=False)
