"""Whether two programs are one model."""

from dataclasses import dataclass
from typing import Literal

from bayestwin.results.records import FORMAT_VERSION
from bayestwin.results.shown import Shown


@dataclass(frozen=True, kw_only=True)
class Shift:
    """One parameter under both models. `shift` is B's mean less A's, in A's posterior sds.

    `se` is the Monte Carlo error of the shift, and `sd_ratio` is B's sd over A's.
    """

    name: str
    mean_a: float
    mean_b: float
    shift: float
    se: float
    sd_ratio: float


@dataclass(frozen=True, kw_only=True, repr=False)
class Sameness(Shown):
    """What `same` returns.

    Attributes
    ----------
    format_version : int
    relation : {"same", "constant", "different"}
    constant : float or None
        The log density of A minus that of B. None if they are different.
    variables : tuple of str
        The parameters that the gap depends on, or else the derived quantities that differ, by A's
        names where A has them.
    message : str
        The finding in words.
    shifts : tuple of Shift
        If they are different, the ten parameters whose posterior moves most. Each has a `name`,
        `mean_a`, `mean_b`, the `shift` in A's posterior sds with its `se`, and B's `sd_ratio` to A.
    points : int
        At how many points the densities were compared.
    tolerance : float or None
        The smallest change in the gap that counts in the bulk, in nats.
    a, b : str
        The names of the two programs.
    notes : tuple of str
    seed : int

    Examples
    --------
    >>> import bayestwin as bt
    >>> bt.Sameness(relation="constant", constant=0.693, message="").variables
    ()
    """

    format_version: int = FORMAT_VERSION
    relation: Literal["same", "constant", "different"]
    constant: float | None = None
    variables: tuple[str, ...] = ()
    message: str
    shifts: tuple[Shift, ...] = ()
    points: int = 0
    tolerance: float | None = None
    a: str = "A"
    b: str = "B"
    notes: tuple[str, ...] = ()
    seed: int = 0

    _report = "same"
