"""A twin as it is stored: numbers and names, and nothing that is run."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, replace
from itertools import pairwise
from math import prod
from typing import Literal

from bayestwin.results.charts import Floats
from bayestwin.results.derivation import DerivationResult

TWIN_FILE = "twin.json"


@dataclass(frozen=True, kw_only=True)
class Knots:
    """A distribution with `masses` at some `values`. The rest is Φ(z(x)), with z linear between."""

    x: Floats = ()
    z: Floats = ()
    values: Floats = ()
    masses: Floats = ()


@dataclass(frozen=True, kw_only=True)
class ScoreStep:
    """Normal scores by `tables`, or (x − `centre`)·`matrix`, or else x joined by |x|.

    Each row of the triangular matrix starts at its diagonal.
    """

    tables: tuple[Knots, ...] = ()
    centre: Floats = ()
    matrix: tuple[Floats, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Dependence:
    """A map to uncorrelated scores with these `names`, as good as `effective_size` draws make it.

    It takes the normal scores of the `singles`, and the mean and the sd of the normal scores of
    each `averaged` variable.
    """

    singles: tuple[str, ...]
    averaged: tuple[str, ...]
    names: tuple[str, ...]
    effective_size: float
    steps: tuple[ScoreStep, ...]


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The model's `log_densities` at some `points`, and digests of its `names` and `observed` data.

    `coordinates` holds the sum of each point's unconstrained values, which shows other transforms.
    """

    names: str
    observed: dict[str, str]
    points: dict[str, Floats]
    log_densities: Floats
    coordinates: Floats
    single_precision: bool = False


@dataclass(frozen=True, kw_only=True, repr=False)
class StoredTwin(DerivationResult):
    """A derivation with all that judges draws.

    The `tables` are good to `table_error` in a probability, and those of weighted draws are worth
    `table_size` independent ones. The other errors are those of `Reference`.
    """

    kind: Literal["twin"] = "twin"  # type: ignore[assignment]
    log_evidence_error: float
    log_evidence_se: float
    table_error: float
    table_size: float | None
    dims: dict[str, tuple[str, ...]]
    deterministics: tuple[str, ...]
    # In the model's order, as a formatter of JSON may sort the keys of the tables.
    elements: tuple[str, ...]
    tables: dict[str, Knots]
    dependence: Dependence | None
    origin: Origin

    @property
    def result(self) -> DerivationResult:
        own = {each.name: getattr(self, each.name) for each in fields(DerivationResult)}
        posterior = {name: self.posterior[name] for name in self.elements}
        return replace(DerivationResult(**own), kind="derive", posterior=posterior)


def twin_flaws(twin: StoredTwin) -> Iterator[str]:
    """What has the right types, and yet no twin can have written."""
    if not sorted(twin.tables) == sorted(twin.posterior) == sorted(twin.elements):
        yield "its tables are not those of its posterior"
    if len(twin.posterior) != sum(prod(twin.shapes.get(name, (0,))) for name in twin.dims):
        yield "its posterior does not fit the shapes of its variables"
    for name, knots in twin.tables.items():
        if not _is_distribution(knots):
            yield f"the table of {name} is not a distribution"
    origin, count = twin.origin, len(twin.origin.log_densities)
    sizes = [(len(x), prod(twin.shapes.get(name, (0,)))) for name, x in origin.points.items()]
    if len(origin.coordinates) != count or any(held != count * size for held, size in sizes):
        yield "the points of its origin do not fit its variables"
    if twin.dependence and not _is_whole(twin.dependence, twin):
        yield "its test of dependence does not fit together"


def _is_distribution(knots: Knots) -> bool:
    return (
        len(knots.x) == len(knots.z) != 1
        and len(knots.values) == len(knots.masses)
        and all(map(_rises, (knots.x, knots.z, knots.values)))
        and min(knots.masses, default=0) >= 0
        # Masses too small to matter are left out, as are the digits beyond the sixth.
        and (0 if knots.x else 0.99) <= sum(knots.masses) <= 1.001
    )


def _rises(values: Sequence[float]) -> bool:
    return all(a <= b for a, b in pairwise(values))


def _is_whole(dependence: Dependence, twin: StoredTwin) -> bool:
    width = len(dependence.singles) + 2 * len(dependence.averaged)
    for step in dependence.steps:
        if step.tables:
            fits = len(step.tables) == width and all(
                t.x and _is_distribution(t) for t in step.tables
            )
        elif step.centre:
            fits = [len(step.centre), *map(len, step.matrix)] == [width, *range(width, 0, -1)]
        else:
            fits, width = True, 2 * width
        if not fits:
            return False
    varying = {name for name, each in twin.posterior.items() if each.sd != 0}
    return (
        0 < width == len(dependence.names)
        and set(dependence.singles) <= varying
        and all(any(e.startswith(f"{v}[") for e in varying) for v in dependence.averaged)
    )
