"""Any part of a Stan program's target, and what each density in it is given. See `server.hpp`."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np

from bayestwin.density.stan.executable import Server, StanTask
from bayestwin.density.stan.source import StanSource

# Bit flags, as the C++ header reads them.
_MUTED, VALUE, VARIATE, ARGUMENTS = 1, 2, 2 + 4, 2 + 8


@dataclass(frozen=True)
class Visit:
    """The columns of a record that hold a call's `value`, and its variate and `arguments`."""

    value: int
    arrays: list[np.ndarray]


@dataclass(frozen=True)
class Record:
    """For each point the `target` and a row, which are nan if Stan rejects it or branches there."""

    target: np.ndarray
    rows: np.ndarray
    visits: dict[int, list[Visit]]

    def variates(self, site: int) -> np.ndarray:
        """Of all visits to the site, for each point."""
        columns = [visit.arrays[0] for visit in self.visits.get(site, ())]
        return self.rows[:, np.concatenate([np.empty(0, int), *columns])]


class Tracer:
    """`likelihood` has the sites that are muted to leave the prior."""

    def __init__(self, server: Server, source: StanSource) -> None:
        assert source.statements
        self._server, self.source, statements = server, source, source.statements
        of_data = statements.terms("likelihood")
        self.likelihood = {
            at
            for at, (site, key) in enumerate(zip(source.sites, source.keys, strict=True))
            if key in statements.only_likelihood or (key[0] in of_data and site.kind == "term")
        }
        # The calls that stanc writes for T[,] are not in its tree.
        cut = {c.key[0] for c in statements.likelihoods.values() if c.truncation}
        self.likelihood |= {
            at for at, key in enumerate(source.keys) if key[0] in cut & of_data.keys()
        }

    def target(self, U: np.ndarray, muted: Collection[int]) -> tuple[np.ndarray, list[str]]:
        """Without the `muted` sites. It is nan where Stan rejects a point, with the reasons."""
        found, reasons = self._server(StanTask.TRACE, U, 2, self._flags(muted, {}))
        return found[:, 0], reasons

    def record(self, U: np.ndarray, muted: Collection[int], wanted: Mapping[int, int]) -> Record:
        """`wanted` has `VALUE`, `VARIATE` or `ARGUMENTS` by site. The first point is valid."""
        flags = self._flags(muted, wanted)
        length = int(self._server(StanTask.TRACE, U[:1], 2, flags)[0][0, 1])
        found, _ = self._server(StanTask.TRACE, U, 2 + length, flags)
        first, at, fixed = found[0], 2, [1]
        visits: dict[int, list[Visit]] = {}
        while at < len(first):
            visits.setdefault(int(first[at]), []).append(visit := Visit(at + 2, []))
            fixed.append(at)
            count, at = int(first[at + 3]), at + 4
            for _ in range(count):
                fixed.append(at)
                visit.arrays.append(np.arange(at + 1, at := at + 1 + int(first[at])))
        found[(found[:, fixed] != first[fixed]).any(axis=1)] = np.nan
        return Record(found[:, 0], found, visits)

    def _flags(self, muted: Collection[int], wanted: Mapping[int, int]) -> list[int]:
        return [_MUTED * (at in muted) | wanted.get(at, 0) for at in range(len(self.source.sites))]


def count_calls(server: Server, source: StanSource, point: np.ndarray) -> tuple[float, float]:
    """How many densities and terms one evaluation visits, and how many numbers they are given."""
    plain, full = (
        server(StanTask.TRACE, point[None], 2, [flag] * len(source.sites))[0][0, 1]
        for flag in (VALUE, ARGUMENTS)
    )
    # The record has four numbers for each visit.
    return float(np.nan_to_num(plain / 4)), float(np.nan_to_num(full - plain))
