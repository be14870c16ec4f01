"""What a run is asked to do, checked before anything is sampled."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from math import inf
from numbers import Real
from typing import Any

from bayestwin.density.selection import names_of
from bayestwin.engines.base import EngineSettings
from bayestwin.errors import InputError, check_counts
from bayestwin.results.records import RunSettings
from bayestwin.validation.checks.stages import SUPPLIED_FALSE_ALARM

# Chains times draws. A model of ten parameters then holds 4 GB.
MAX_DRAWS = 50_000_000
MAX_PARTICLES = 1_000_000
# The default tolerance of a run that samples nothing. Draws with an effective size of 400, the
# least that clean diagnostics allow, can meet it. Stan's own regression tests allow 0.25 to 0.3.
SUPPLIED_TOLERANCE = 0.3


@dataclass(frozen=True, kw_only=True)
class Settings:
    """Draws are per chain: `samples` at the first stage, and at most `max_samples` at any.

    A run has one false-alarm budget: `supplied_false_alarm` if it judges only supplied results,
    which cannot be drawn again, and otherwise `false_alarm`.
    """

    seed: int = 0
    tolerance: float = 0.1
    evidence_tolerance: float = 0.5
    false_alarm: float = 1e-4
    supplied_false_alarm: float = SUPPLIED_FALSE_ALARM
    chains: int = 4
    samples: int = 5000
    max_samples: int = 100_000
    tune: int | None = None
    particles: int = 2000
    runs: int = 8
    max_runs: int = 64
    sampler_options: Mapping[str, Any] = field(default_factory=dict)
    var_names: tuple[str, ...] | None = None

    @classmethod
    def among(cls, arguments: Mapping[str, Any]) -> Settings:
        """From those of a verb's arguments that are settings."""
        return cls.given(**{f.name: arguments.get(f.name) for f in fields(cls)})

    @classmethod
    def given(cls, **options: Any) -> Settings:
        """Defaults for what is None; a limit and a first stage give way to each other."""
        given = {name: value for name, value in options.items() if value is not None}
        for first, limit, least in (("samples", "max_samples", 1), ("runs", "max_runs", 4)):
            check_counts(**{name: (given[name], least) for name in (first, limit) if name in given})
            if limit in given:
                given.setdefault(first, min(getattr(cls, first), given[limit]))
            elif first in given:
                given[limit] = max(getattr(cls, limit), given[first])
        given["var_names"] = names_of(given.get("var_names"))
        if "false_alarm" in given:
            given["supplied_false_alarm"] = given["false_alarm"]
        return cls(**given)

    def __post_init__(self) -> None:
        for name in ("tolerance", "evidence_tolerance"):
            if not (isinstance(value := getattr(self, name), Real) and 0 < float(value) < inf):
                raise InputError(f"`{name}` must be a positive number, not {value!r}")
        if not (isinstance(self.false_alarm, Real) and 0 < self.false_alarm <= 0.05):
            raise InputError(f"`false_alarm` must lie in (0, 0.05], not {self.false_alarm}")
        if not isinstance(self.sampler_options, Mapping):
            raise InputError(f"`sampler_options` must be a dict, not {self.sampler_options!r}")
        check_counts(seed=(self.seed, 0), chains=(self.chains, 1), tune=(self.tune or 0, 0))
        check_counts(samples=(self.samples, 1), max_samples=(self.max_samples, self.samples))
        check_counts(runs=(self.runs, 4), max_runs=(self.max_runs, self.runs))
        check_counts(particles=(self.particles, 50))
        if self.chains * max(self.max_samples, self.tune or 0) > MAX_DRAWS:
            raise InputError(f"chains times draws is limited to {MAX_DRAWS:,}; ask for fewer")
        if self.particles > MAX_PARTICLES:
            raise InputError(f"`particles` is limited to {MAX_PARTICLES:,}")

    def for_engine(self, engine: str, *, is_sampler: bool) -> EngineSettings:
        """A plain option goes to every sampler, and `ENGINE.KEY` to that engine alone."""
        options = {k: v for k, v in self.sampler_options.items() if is_sampler and "." not in k}
        for key, value in self.sampler_options.items():
            if key.startswith(f"{engine}."):
                options[key.removeprefix(f"{engine}.")] = value
        return EngineSettings(tune=self.tune, particles=self.particles, options=options)

    def record(self, **used: Any) -> RunSettings:
        """The settings as results keep them, with what only the run knows."""
        own = {f.name: getattr(self, f.name) for f in fields(self)}
        del own["supplied_false_alarm"]
        own["sampler_options"] = {key: repr(value) for key, value in self.sampler_options.items()}
        return RunSettings(**own | used)

    def refuse_unused_options(self, samplers: Iterable[str], evidence: Iterable[str]) -> None:
        samplers = list(samplers)
        for key in self.sampler_options:
            engine, _, option = key.rpartition(".")
            if not (engine in [*samplers, *evidence] if engine else samplers):
                raise InputError(f"the sampler option {key} has no engine in this run to take it")
            if option in ("draws", "chains", "tune", "seed", "random_seed", "cores"):
                raise InputError(f"{option} is a setting of the run, not a sampler option")
