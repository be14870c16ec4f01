"""What an outer integral is asked for, and what it gives."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from bayestwin.derivation.remainder import Remainder
from bayestwin.integration.nodes import Weighted
from bayestwin.results.derivation import Step


@dataclass(frozen=True)
class Precision:
    """The standard errors to aim at: of the log evidence, and of a mean or an sd.

    A costly model may stop short of them, unless they are `demanded`.
    """

    nats: float = 0.002
    sds: float = 0.005
    demanded: bool = False

    @classmethod
    def of(cls, nats: float | None) -> Precision:
        """A user's demand for the evidence. The aim for the moments keeps its proportion to it."""
        return cls() if nats is None else cls(nats, min(nats * cls.sds / cls.nats, 0.05), True)


class Solution(Protocol):
    """log ∫ p ± `se` and weighted `points` of the `remainder`, all of whose rules are exact.

    Points that are random draws, and no quadrature, have an `effective_size`.
    """

    @property
    def remainder(self) -> Remainder: ...

    @property
    def log_value(self) -> float: ...

    @property
    def se(self) -> float: ...

    @property
    def points(self) -> Weighted: ...

    @property
    def effective_size(self) -> float | None: ...

    @property
    def steps(self) -> Sequence[Step]: ...

    def smaller(self, count: int) -> Weighted:
        """About so many points with positive weights."""

    def draw(self, count: int, rng: np.random.Generator) -> np.ndarray:
        """Independent points."""
