"""One model and one engine: simulate, refit and rank, wherever the task lands."""

from __future__ import annotations

import pickle
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import partial
from typing import Any
from uuid import uuid4

import numpy as np

from bayestwin.density.interface import Density, Values
from bayestwin.density.pymc.simulation import Simulator
from bayestwin.density.pymc.simulation_quantities import Quantities
from bayestwin.density.simulation import DensityQuantities, DensitySimulator
from bayestwin.engines.base import Engine
from bayestwin.errors import InputError, describe_error
from bayestwin.execution.packing import to_bytes
from bayestwin.execution.seeds import derive_seed
from bayestwin.execution.workers import once
from bayestwin.validation.sbc.ranks import Ranked, examined, rank, thin
from bayestwin.validation.sbc.refit import refitter
from bayestwin.validation.settings import Settings

# A prior of which a fifth can be simulated fails all of these once in 800 times.
_TRIAL_SEEDS = list(range(30))


def pickled(model: Any) -> bytes:
    """Pickled once and not for every task. Each use gets a copy, so the user's stays as it is."""
    try:
        return to_bytes(model)
    except Exception as error:
        raise InputError(f"the model cannot be copied ({describe_error(error)})") from error


def simulator_of(
    model: bytes,
) -> tuple[Simulator | DensitySimulator, Quantities | DensityQuantities]:
    """Refuses a model that cannot be simulated. Nothing is compiled yet."""
    if isinstance(program := pickle.loads(model), Density):
        return (general := DensitySimulator(program)), DensityQuantities(general)
    simulator = Simulator(program)
    return simulator, Quantities(simulator.model, simulator.first_success(_TRIAL_SEEDS))


@dataclass(frozen=True)
class Study:
    name: str
    model: bytes
    engine: Engine
    settings: Settings
    token: str = field(default_factory=lambda: uuid4().hex)

    def seed_of(self, stage: int) -> int:
        return derive_seed(self.settings.seed, self.name, "sbc", self.engine.name, stage)

    def fits(self, stage: int, numbers: Iterable[int]) -> tuple[Ranked | str, ...]:
        """For each fit its ranks, or the reason why it failed."""
        compiled = once(self.token, self._set_up)
        if isinstance(compiled, Exception):
            raise compiled.with_traceback(None)
        found: list[Ranked | str] = []
        for number in numbers:
            try:
                found.append(compiled.fit(self.seed_of(stage), number))
            except InputError:
                raise
            except Exception as error:
                found.append(describe_error(error))
        return tuple(found)

    def _set_up(self) -> _Compiled | Exception:
        # The error is kept too, or every task would spend a compilation on meeting it again.
        try:
            return _Compiled(self)
        except Exception as error:
            return error


class _Compiled:
    """What a worker compiles once."""

    def __init__(self, study: Study) -> None:
        self._settings = study.settings
        self._simulator, self._quantities = simulator_of(study.model)
        self._refitter = partial(
            refitter,
            study.engine,
            containers=list(self._simulator.containers.values()),
            settings=study.settings.for_engine(study.engine.name, is_sampler=True),
        )
        self._refit = self._refitter(self._simulator.model)
        self._quantities.compile()

    def fit(self, *identity: int) -> Ranked:
        # Three seeds, as a sampler that drew the simulation's numbers would find the truth.
        truth, data = self._simulator(derive_seed(*identity, "simulate"))
        self._simulator.observe(data)
        if isinstance(self._simulator.model, Density):
            self._refit = self._refitter(self._simulator.model)
        draws = self._refit(
            draws=self._settings.samples,
            chains=self._settings.chains,
            seed=derive_seed(*identity, "sample"),
        )
        at_truth, at_draws = self._evaluate(truth, draws.values)
        kept, mixed = thin(at_draws)
        ranks = rank(at_truth, kept, np.random.default_rng(derive_seed(*identity, "ties")))
        return Ranked(len(kept), tuple(ranks.tolist()), mixed, draws.diverged)

    def _evaluate(self, truth: Values, draws: Values) -> tuple[np.ndarray, np.ndarray]:
        """The quantities at the truth, and as (chain, draw, quantity)."""
        chains, length = next(iter(draws.values())).shape[:2]
        if not chains * length:
            raise InputError("the sampler returned no draws")
        rows = {}
        for name, x in draws.items():
            if x.shape != (shape := (chains, length, *truth[name].shape)):
                raise InputError(f"the draws of {name} have the shape {x.shape}, not {shape}")
            if not np.isfinite(x).all():
                raise FloatingPointError(f"a draw of {name} is not finite")
            chosen = x[:, examined(chains, length)].reshape(-1, *truth[name].shape)
            rows[name] = np.concatenate([truth[name][None], chosen])
        values = self._quantities(rows)
        if (undefined := np.isnan(values).any(axis=0)).any():
            raise FloatingPointError(
                f"{self._quantities.names[undefined.argmax()]} is not a number"
            )
        return values[0], values[1:].reshape(chains, -1, values.shape[1])
