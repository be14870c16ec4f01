"""What an estimate of the evidence is asked to do, checked before any work."""

from __future__ import annotations

from dataclasses import dataclass
from numbers import Real

from bayestwin.errors import InputError, unknown_name
from bayestwin.marginal_likelihood.moves.interface import Move

# Fewer runs give no usable standard error, and more are a slip of the hand.
LEAST_RUNS, MAX_RUNS = 4, 1000
METHODS = "auto", "derived", "smc"
# In nats: the largest standard error of a reliable estimate, unless a larger one is asked for.
_MOST_SE = 0.02


@dataclass(frozen=True, kw_only=True)
class EvidenceOptions:
    """As `bayestwin.evidence` describes them. None stands for a choice made for each model."""

    method: str = "auto"
    precision: float | None = None
    particles: int | None = None
    runs: int | None = None
    seed: int = 0
    move: Move | None = None

    @property
    def most_se(self) -> float:
        return max(_MOST_SE, self.precision or 0)

    def __post_init__(self) -> None:
        if self.method not in METHODS:
            raise unknown_name("method", self.method, METHODS)
        if self.precision is not None:
            if not (isinstance(self.precision, Real) and 0 < self.precision <= 1):
                raise InputError(
                    "`precision` is a standard error in nats, above 0 and at most 1, "
                    f"not {self.precision!r}"
                )
            if self.runs is not None:
                raise InputError("`precision` sets the number of runs, so leave out `runs`")
        for name, least in (("seed", 0), ("runs", LEAST_RUNS), ("particles", 50)):
            value = getattr(self, name)
            if value is None and name != "seed":
                continue
            if not hasattr(value, "__index__") or value < least:
                raise InputError(
                    f"`{name}` must be a whole number of at least {least}, not {value}"
                )
        if (self.runs or 0) > MAX_RUNS:
            raise InputError(f"`runs` is limited to {MAX_RUNS:,}")
        if self.move is not None and not callable(self.move):
            raise InputError(f"`move` must be callable, not {type(self.move).__name__}")
