"""What every engine takes and gives."""

from __future__ import annotations

import inspect
import os
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from importlib import import_module
from typing import TYPE_CHECKING, Any, Protocol

from bayestwin.density.interface import Density
from bayestwin.errors import unknown_name
from bayestwin.execution.state import one_blas_thread as one_blas_thread
from bayestwin.execution.state import reproducibly as reproducibly

if TYPE_CHECKING:
    import numpy as np
    import xarray as xr

    from bayestwin.density.languages import Program


@dataclass(frozen=True, kw_only=True)
class EngineSettings:
    """What the `prepare` function of an `Engine` is told of the run.

    Parameters
    ----------
    tune : int, optional
        Tuning steps in each chain. None means the engine's own default.
    particles : int
        Particles in each run of an evidence engine.
    options : mapping
        The ``sampler_options`` that are meant for this engine.

    Examples
    --------
    >>> import bayestwin as bt
    >>> bt.EngineSettings(tune=500, options={"target_accept": 0.9}).particles
    2000
    """

    tune: int | None = None
    particles: int = 2000
    options: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Runs:
    """What an evidence engine returns from independent runs.

    Parameters
    ----------
    log_evidence : numpy.ndarray
        One estimate for each run. Their spread gives the standard error.
    particles : xarray.Dataset, optional
        The final particles. The dimension ``chain`` is the run, and ``draw`` the particle.

    Examples
    --------
    >>> import numpy as np
    >>> import bayestwin as bt
    >>> bt.Runs(np.array([-3.02, -2.99, -3.01, -2.98])).log_evidence.size
    4
    """

    log_evidence: np.ndarray
    particles: xr.Dataset | None = None


@dataclass(frozen=True)
class EngineDraws:
    """The model's free variables as arrays (chain, draw, ...), and whether any step diverged."""

    values: dict[str, np.ndarray]
    diverged: bool = False


class Refit(Protocol):
    """Fits the data that the model observes at the time of the call."""

    def __call__(self, *, draws: int, chains: int, seed: int) -> EngineDraws: ...


class Sample(Protocol):
    def __call__(self, *, draws: int, chains: int, seed: int) -> xr.DataTree: ...


class EstimateFunction(Protocol):
    def __call__(self, *, runs: int, seed: int) -> Runs: ...


@dataclass(frozen=True)
class Engine:
    """A sampler or an evidence estimator that compiles a model once and then runs many times.

    Parameters
    ----------
    name : str
        Its name in results, and in ``sampler_options`` as ``NAME.KEY``.
    prepare : callable
        ``prepare(model, settings)`` gets the user's model and an `EngineSettings`. For a sampler
        it returns a function ``(*, draws, chains, seed)`` that gives an ArviZ fit. For an
        estimator it returns a function ``(*, runs, seed)`` that gives `Runs`.
    description : str
        One line for lists of engines.
    extra : str, optional
        An optional package that the engine needs.
    has_particles : bool
        Whether an estimator's `Runs` hold particles, which are then judged as draws.

    Examples
    --------
    >>> import numpy as np
    >>> import bayestwin as bt
    >>> def prepare(model, settings):
    ...     def estimate(*, runs, seed):
    ...         return bt.Runs(np.random.default_rng(seed).normal(-3.0, 0.01, runs))
    ...     return estimate
    >>> engine = bt.Engine("mine", prepare)
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> bt.validate(reference=reference, evidence=engine, progress=False).verdict
    'pass'
    """

    name: str
    prepare: Callable[[Program, EngineSettings], Any]
    description: str = ""
    extra: str | None = None
    has_particles: bool = False


@dataclass(frozen=True)
class EngineModule:
    """The `prepare` function of one of our modules, which is imported on first use.

    A module that sets `TAKES_ANY_MODEL` is given a `Density` as it is. Any other sees it as PyMC's.
    """

    name: str

    def __call__(self, model: Program, settings: EngineSettings) -> Any:
        module = import_module(self.name)
        if isinstance(model, Density) and not getattr(module, "TAKES_ANY_MODEL", False):
            from bayestwin.engines.through_pymc import through_pymc

            return through_pymc(module.prepare, model, settings)
        return module.prepare(model, settings)

    def refitter(
        self, model: Program, containers: list[Any], settings: EngineSettings
    ) -> Refit | None:
        """None if the engine has to compile again for new data in the `containers`."""
        own = getattr(import_module(self.name), "refitter", None)
        return own(model, containers, settings) if own and not isinstance(model, Density) else None


def built_in(name: str, module: str, description: str, **traits: Any) -> dict[str, Engine]:
    return {name: Engine(name, EngineModule(f"bayestwin.{module}"), description, **traits)}


def refuse_unknown_options(engine: str, options: Iterable[str], *takers: Any) -> None:
    """PyMC passes over some misspelt options, and the verdict would be on other settings."""
    known = {name for taker in takers for name in inspect.signature(taker).parameters}
    known -= {"self", "vars", "model", "rng", "kwargs", "step_kwargs"}
    for name in options:
        if name not in known:
            raise unknown_name(f"{engine} option", name, sorted(known))


def thread_allowance() -> int:
    """The threads that this process may use: a worker is told its share of the machine.

    OpenMP takes a list, with a number for each level of nesting, and ignores any other value.
    """
    outermost = os.environ.get("OMP_NUM_THREADS", "").partition(",")[0].strip()
    return (int(outermost) if outermost.isdecimal() else 0) or os.cpu_count() or 1
