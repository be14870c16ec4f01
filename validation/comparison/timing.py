"""An engine under a stopwatch."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from time import perf_counter
from typing import Any

import xarray as xr

from bayestwin.engines.base import Engine, EngineSettings

# A short first run does the compiling, which is timed apart.
_TRIAL_DRAWS = 100


class Timed:
    """Prepares an engine, and keeps its latest `fit` with the wall-clock `seconds` that it took.

    Many engines compile during their first fit. So `compile_seconds` is the time to prepare, plus
    what a first small fit takes more than the same fit again.
    """

    fit: xr.DataTree
    seconds: float

    def __init__(self, engine: Engine, model: Any, settings: EngineSettings) -> None:
        self._sample, preparing = _timed(partial(engine.prepare, model, settings))
        trial = partial(self._sample, draws=_TRIAL_DRAWS, chains=1, seed=0)
        first, again = _timed(trial)[1], _timed(trial)[1]
        self.compile_seconds = preparing + max(first - again, 0.0)
        self.engine = replace(engine, prepare=lambda model, settings: self._run)

    def _run(self, **sizes: int) -> xr.DataTree:
        self.fit, self.seconds = _timed(partial(self._sample, **sizes))
        return self.fit


def _timed[T](call: Callable[[], T]) -> tuple[T, float]:
    start = perf_counter()
    return call(), perf_counter() - start
