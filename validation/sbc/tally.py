"""Counts of ranks. They take the same room after any number of fits, added in any order."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np

from bayestwin.validation.sbc.ranks import LADDER, Ranked

# The table has a cell for each rank among each number of draws.
AMONG = np.concatenate([np.full(among + 1, among) for among in LADDER])
RANK = np.concatenate([np.arange(among + 1) for among in LADDER])
_FIRST_CELL = {among: int(np.argmax(among == AMONG)) for among in LADDER}
_REASONS_KEPT = 20


@dataclass
class Trouble:
    """Of `fits`, how many failed, mixed poorly or diverged. `reasons` are those of the failed."""

    fits: int = 0
    failed: int = 0
    unmixed: int = 0
    diverged: int = 0
    reasons: Counter[str] = field(default_factory=Counter)

    def add(self, fit: Ranked | str) -> None:
        self.fits += 1
        if isinstance(fit, Ranked):
            self.unmixed += not fit.mixed
            self.diverged += fit.diverged
            return
        self.failed += 1
        self.reasons[fit] += 1
        # A message may hold a number, and so differ for every fit.
        if len(self.reasons) > _REASONS_KEPT:
            del self.reasons[max(self.reasons)]

    @property
    def share(self) -> float:
        """Of the fits that say little or nothing about the sampler."""
        return (self.failed + self.unmixed) / self.fits


class Tally:
    """`counts` has the shape (quantity, cell)."""

    def __init__(self, quantities: int) -> None:
        self.counts = np.zeros((quantities, len(RANK)), np.int64)

    def add(self, fit: Ranked) -> None:
        self.counts[np.arange(len(self.counts)), _FIRST_CELL[fit.among] + np.array(fit.ranks)] += 1

    @property
    def ranked(self) -> int:
        return int(self.counts[0].sum())

    def uniforms(self, quantity: int, seed: int) -> np.ndarray:
        """Each rank spread at random over its share of (0, 1): exactly uniform if ranks are."""
        cells = np.repeat(np.arange(len(RANK)), self.counts[quantity])
        within = np.random.default_rng([seed, quantity]).random(len(cells))
        return (RANK[cells] + within) / (AMONG[cells] + 1)
