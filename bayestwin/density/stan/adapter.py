"""A Stan program as a `Density`."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from bayestwin.density.interface import Capability, Density, Parameter, Values
from bayestwin.density.stan.data import as_json
from bayestwin.density.stan.executable import Server, Task, compiled
from bayestwin.density.stan.source import Source
from bayestwin.errors import InputError, require_extra

# A longer generated quantity is mostly a pointwise log likelihood, and would fill the memory.
_LONGEST_GENERATED, _REPEATS = 1000, 16
_BLOCK_NUMBERS = 2**22


class StanDensity(Density):
    """A Stan program with its data, as Stan's own samplers see it.

    It goes wherever a `pm.Model` goes, except to `derive` and `sbc`. It needs the extra ``stan``
    and CmdStan. A program is compiled once, into ``~/.cache/bayestwin``.

    Parameters
    ----------
    path : str or Path
        The program.
    data : str, Path or mapping, optional
        A JSON file in Stan's format, which may be zipped, or the values by name.

    Examples
    --------
    >>> import bayestwin as bt
    >>> schools = bt.StanDensity("schools.stan", "schools.json")  # doctest: +SKIP
    >>> bt.validate(schools).verdict  # doctest: +SKIP
    'pass'
    """

    language = "Stan"
    notes = (
        "The evidence of a Stan program is the integral of its target. A constant that a "
        "hand-written term leaves out is also missing from the log evidence.",
    )

    def __init__(
        self, path: str | Path, data: str | Path | Mapping[str, Any] | None = None
    ) -> None:
        require_extra("cmdstanpy", "a Stan program")
        self.path, self.source = Path(path), Source.read(Path(path))
        self.data = as_json(data)
        if data is None and (needed := ", ".join(self.source.info["inputs"])):
            raise InputError(f"{path} needs {needed}; give a JSON file of them as `data`")
        self.keeps_constants = not self.source.drops_constants
        self.parameters = self._described("parameters")
        transformed = self._described("transformed parameters")
        generated = self._generated_without_chance()
        self.derived = (*transformed, *generated)
        self._constraining = Task.GENERATED if generated else Task.TRANSFORMED

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_server"}

    @property
    def executable(self) -> Path:
        return compiled(self.source.cpp)

    @cached_property
    def _server(self) -> Server:
        return Server(self.executable, self.data, str(self.path))

    @cached_property
    def widths(self) -> list[int]:
        return [self._server.widths[each.name] for each in self.parameters]

    def why_not(self, capability: Capability) -> str | None:
        if capability == "constants":
            return self.source.why_no_evidence()
        if capability == "gradient":
            return None
        return "a Stan program gives only its joint density and the gradient"

    def log_density(self, U: np.ndarray) -> np.ndarray:
        log_p = self._server(Task.DENSITY, U, 1)[0][:, 0]
        return np.where(np.isfinite(log_p), log_p, -np.inf)

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, _ = self._server(Task.GRADIENT, U, 1 + self.size)
        return np.where(np.isfinite(found[:, 0]), found[:, 0], -np.inf), found[:, 1:]

    def constrain(self, U: np.ndarray) -> Values:
        return self._written(self._constraining, U, (*self.parameters, *self.derived))

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        arrays = (np.reshape(values[each.name], (-1, *each.shape)) for each in self.parameters)
        rows = np.hstack([array.reshape(len(array), -1, order="F") for array in arrays])
        return self._server(Task.INVERSE, rows, self.size)[0]

    def _described(self, block: str) -> tuple[Parameter, ...]:
        """Elements are numbered from 1, as in Stan."""
        shapes = self._server.shapes
        return tuple(
            Parameter(name, shapes[name], labels=tuple(range(1, n + 1) for n in shapes[name]))
            for name, declared in self.source.info[block].items()
            if declared["type"] == "real" and prod(shapes[name])
        )

    def _generated_without_chance(self) -> list[Parameter]:
        short = [p for p in self._described("generated quantities") if p.size <= _LONGEST_GENERATED]
        found = self._written(Task.GENERATED, np.full((_REPEATS, self.size), 0.1), short)
        return [each for each in short if (found[each.name] == found[each.name][0]).all()]

    def _written(self, task: Task, U: np.ndarray, wanted: Any) -> Values:
        """Stan writes one variable after another, each with its first index running fastest."""
        if not wanted:
            return {}
        columns, width = {}, 0
        for name, shape in self._server.shapes.items():
            own = np.arange(width, width := width + prod(shape))
            columns[name] = own.reshape(shape, order="F").ravel()
        chosen = np.concatenate([columns[each.name] for each in wanted])
        blocks = np.array_split(U, len(U) * len(chosen) // _BLOCK_NUMBERS + 1)
        rows = np.concatenate([self._server(task, x, len(chosen), chosen)[0] for x in blocks])
        parts = np.split(rows, np.cumsum([each.size for each in wanted])[:-1], axis=1)
        return {p.name: x.reshape(len(U), *p.shape) for p, x in zip(wanted, parts, strict=True)}
