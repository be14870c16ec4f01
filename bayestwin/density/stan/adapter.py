"""A Stan program as a `Density`."""

from __future__ import annotations

import json
import re
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from itertools import chain
from math import prod
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from bayestwin.density.interface import Capability, Density, Parameter, Values
from bayestwin.density.stan.data import as_json
from bayestwin.density.stan.executable import Server, StanTask, compiled, has_cmdstan
from bayestwin.density.stan.factors import Factors
from bayestwin.density.stan.observed import observed_by
from bayestwin.density.stan.prior import NoEvidence, PriorMass, StanPriorMass
from bayestwin.density.stan.source import StanSource
from bayestwin.density.stan.tracing import Tracer, count_calls
from bayestwin.errors import InputError, describe_error

# A longer generated quantity is mostly a pointwise log likelihood, and would fill the memory.
_LONGEST_GENERATED = 1000
_BLOCK_NUMBERS = 2**22
# As Stan looks for its first point, and then nearer and further.
_TRIES, _RADII = 100, (2, 0.2, 10)
_NOT_PICKLED = ("_server", "_tracer", "factors")
# Fitted to the times of posteriordb's programs: the work of a row of the data, of a call of a
# density, and of a differential equation.
_ROW_WORK, _CALL_WORK, _SOLVER_WORK = 10.0, 15.0, 5e4


class StanDensity(Density):
    """A Stan program with its data. Its density keeps every constant, even under ``~``.

    A prior that is cut by a bound or an ordering is normalised. It needs the extra ``stan`` and
    CmdStan. A program is compiled once, into ``~/.cache/bayestwin``. Without CmdStan, the extra
    ``stanli`` gives the posterior, and no evidence.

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
    # The names that loo, priorsense and brms use.
    log_terms: Collection[str] = frozenset(["log_lik", "lprior"])

    def __new__(cls, path: Any = "", data: Any = None) -> StanDensity:
        if cls is StanDensity and not has_cmdstan():
            cls = resolve_name("bayestwin.density.stan.interpreted:InterpretedDensity")
        return object.__new__(cls)

    def __init__(
        self, path: str | Path, data: str | Path | Mapping[str, Any] | None = None
    ) -> None:
        self.path, self.source = Path(path), StanSource.read(Path(path))
        self.text, self.data = self.source.text, as_json(data)
        if data is None and (needed := ", ".join(self.source.info["inputs"])):
            raise InputError(f"{path} needs {needed}; give a JSON file of them as `data`")
        self.parameters = self._described("parameters")
        statements = self.source.statements
        self.generated = {
            each.name: each
            for each in self._described("generated quantities")
            if statements and each.name not in statements.flow.random
        }
        self.random = {
            name: Parameter(name, self._server.shapes[name])
            for name, declared in self.source.info["generated quantities"].items()
            if statements and name in statements.flow.random and declared["type"] in ("real", "int")
        }
        short = [each for each in self.generated.values() if each.size <= _LONGEST_GENERATED]
        self.derived = (*self._described("transformed parameters"), *short)
        self.log_terms = {*self.log_terms, *(statements.flow.summing if statements else ())}

    def __getstate__(self) -> dict[str, Any]:
        # Each worker would otherwise integrate the prior again.
        state = {**vars(self), "_normalised": self._normalised}
        return {name: value for name, value in state.items() if name not in _NOT_PICKLED}

    @property
    def executable(self) -> Path:
        return compiled(self.source.cpp)

    @cached_property
    def _server(self) -> Server:
        return Server(self.executable, self.data, str(self.path))

    @cached_property
    def _tracer(self) -> Tracer:
        return Tracer(self._server, self.source)

    @cached_property
    def factors(self) -> Factors:
        """The plain densities of the prior. The statements must have been classed."""
        with np.errstate(all="ignore"):
            return Factors(self, self._tracer)

    @cached_property
    def _normalised(self) -> tuple[StanPriorMass, str | None]:
        """The integral of the prior, or why there is no evidence."""
        if reason := self.source.why_no_evidence():
            return StanPriorMass(), reason
        try:
            with np.errstate(all="ignore"):
                return PriorMass(self.factors, self.work).mass(), None
        except NoEvidence as reason:
            return StanPriorMass(), str(reason)
        except (LookupError, MemoryError, ValueError) as error:
            # The posterior needs none of this, and must not be lost with it.
            return StanPriorMass(), f"the prior could not be integrated ({describe_error(error)})"

    @cached_property
    def widths(self) -> list[int]:
        return [self._server.widths[each.name] for each in self.parameters]

    @cached_property
    def work(self) -> float:
        """A guess from the data, and from the densities that one evaluation calls."""
        arrays = [each for each in json.loads(self.data).values() if isinstance(each, list)]
        rows = sum(map(len, arrays)) + self.size + sum(each.size for each in self.derived)
        return _ROW_WORK * rows + self.data.count(",") / 3 + self._work_of_calls

    @property
    def _work_of_calls(self) -> float:
        calls, arguments = count_calls(self._server, self.source, self._start)
        return _CALL_WORK * calls + arguments + _SOLVER_WORK * self._has_solver

    @property
    def keeps_constants(self) -> bool:  # type: ignore[override]
        """Whether the constant is exact, as the identity check needs it to be."""
        mass, reason = self._normalised
        return not reason and not (mass.log and mass.se)

    @property
    def constant_se(self) -> float:  # type: ignore[override]
        return self._normalised[0].se

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        (mass, reason), statements = self._normalised, self.source.statements
        if reason or not statements:
            return ()
        notes = [mass.note] * bool(mass.note)
        if by_hand := statements.likelihood_by_hand:
            notes.append(
                f"{self.source.quoted(by_hand[0])} is a likelihood that is written by hand. A "
                "constant that it leaves out is also missing from the log evidence."
            )
        return notes

    def why_not(self, capability: Capability) -> str | None:
        match capability:
            case "constants":
                return self._normalised[1]
            case "gradient":
                return None
            case "prior and likelihood":
                statements = self.source.statements
                is_doubted = statements and statements.terms("doubtful")
                return self._normalised[1] if is_doubted else self.source.why_not_apart()
            case "prior draws" | "simulation":
                return "a Stan program cannot draw from its own priors"
        return "a Stan program gives only its densities, and the gradient of their product"

    def log_density(self, U: np.ndarray) -> np.ndarray:
        return self._normalise(self._server(StanTask.DENSITY, U, 1)[0][:, 0])

    def log_density_and_gradient(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        found, _ = self._server(StanTask.GRADIENT, U, 1 + self.size)
        log_p = self._normalise(found[:, 0])
        return log_p, np.where(np.isfinite(log_p)[:, None], found[:, 1:], 0.0)

    def log_prior_and_likelihood(self, U: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        self.require("prior and likelihood", purpose="this method")
        prior = self._normalise(self._tracer.target(U, self._tracer.likelihood)[0])
        return prior, self.log_density(U) - np.where(np.isfinite(prior), prior, 0.0)

    def _normalise(self, target: np.ndarray) -> np.ndarray:
        return np.where(np.isfinite(target), target - self._normalised[0].log, -np.inf)

    def draw_starts(
        self, n: int, rng: np.random.Generator, names: Collection[str] | None = None
    ) -> np.ndarray:
        """Far out a differential equation is stiff, and one point can take its solver seconds."""
        if not self._has_solver:
            return super().draw_starts(n, rng, names)
        return self.initial_point() + rng.uniform(-1, 1, (n, self.size))

    @property
    def _has_solver(self) -> bool:
        return bool(re.search(r"\b(integrate_)?ode_(rk45|bdf|adams|ckrk|adjoint)", self.text))

    def initial_point(self) -> np.ndarray:
        """The origin, or else the best of some random points, if Stan rejects the origin."""
        return self._start.copy()

    @cached_property
    def _start(self) -> np.ndarray:
        rng, reasons = np.random.default_rng(0), []
        tries = (rng.uniform(-radius, radius, (_TRIES, self.size)) for radius in _RADII)
        for U in chain([np.zeros((1, self.size))], tries):
            found, why = self._server(StanTask.GRADIENT, U, 1 + self.size)
            reasons += why
            if (is_valid := np.isfinite(found).all(axis=1)).any():
                return U[is_valid][found[is_valid, 0].argmax()]
        cause = reasons[-1] if reasons else "its log density or the gradient is not finite"
        raise InputError(f"Stan rejects every starting point of {self.path}: {cause}")

    def observed(self) -> Values | None:
        return self._observed

    @cached_property
    def _observed(self) -> Values | None:
        if not self.has("prior and likelihood"):
            return None
        return observed_by(self._tracer, self.factors.points, json.loads(self.data))

    def constrain(self, U: np.ndarray) -> Values:
        return self.written(U, (*self.parameters, *self.derived))

    def values_of(self, U: np.ndarray, names: Collection[str]) -> Values:
        return self.written(U, [v for v in (*self.parameters, *self.derived) if v.name in names])

    def unconstrain(self, values: Mapping[str, np.ndarray]) -> np.ndarray:
        arrays = (np.reshape(values[each.name], (-1, *each.shape)) for each in self.parameters)
        rows = np.hstack([array.reshape(len(array), -1, order="F") for array in arrays])
        return self._server(StanTask.INVERSE, rows, self.size)[0]

    def written(self, U: np.ndarray, wanted: Sequence[Parameter]) -> Values:
        """Some of the variables. No later block of the program is run than they need."""
        if not wanted:
            return {}
        task = (
            StanTask.PARAMETERS
            if all(p in self.parameters for p in wanted)
            else StanTask.TRANSFORMED
        )
        if any(each.name in self.generated or each.name in self.random for each in wanted):
            task = StanTask.GENERATED
        chosen = np.concatenate([self._columns[each.name] for each in wanted])
        blocks = np.array_split(U, len(U) * len(chosen) // _BLOCK_NUMBERS + 1)
        rows = np.concatenate([self._server(task, x, len(chosen), chosen)[0] for x in blocks])
        parts = np.split(rows, np.cumsum([each.size for each in wanted])[:-1], axis=1)
        return {p.name: x.reshape(len(U), *p.shape) for p, x in zip(wanted, parts, strict=True)}

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        """Stan writes one variable after another, each with its first index running fastest."""
        columns, end = {}, 0
        for name, shape in self._server.shapes.items():
            own = np.arange(end, end := end + prod(shape))
            columns[name] = own.reshape(shape, order="F").ravel()
        return columns

    def _described(self, block: str) -> tuple[Parameter, ...]:
        """Elements are numbered from 1, as in Stan."""
        shapes = self._server.shapes
        return tuple(
            Parameter(name, shapes[name], labels=tuple(range(1, n + 1) for n in shapes[name]))
            for name, declared in self.source.info[block].items()
            if declared["type"] == "real" and prod(shapes[name])
        )
