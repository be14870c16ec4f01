"""Several engines, or several sets of draws, on one model."""

from dataclasses import dataclass, field

from bayestwin.results.records import FORMAT_VERSION, RunSettings
from bayestwin.results.shown import Shown
from bayestwin.results.verdict import Verdict


@dataclass(frozen=True, kw_only=True)
class ParameterErrors:
    """`mean_error` and `tail_error` are signed, in posterior sds. `_se` is a standard error.

    `tail_error` is that of the 2.5% or of the 97.5% quantile, whichever is farther off.
    """

    name: str
    mean_error: float
    mean_error_se: float
    sd_ratio: float
    sd_ratio_se: float
    tail_error: float | None = None


@dataclass(frozen=True, kw_only=True)
class EngineResult:
    """One row of a `Comparison`. A figure that could not be measured is None.

    Attributes
    ----------
    name : str
        The engine, or the set of draws.
    verdict : {"pass", "fail", "inconclusive", "error"}
        As `validate` gives it.
    message : str
        The reasons for the verdict.
    draws : int
        The draws of all chains in the fit that the figures describe.
    seconds : float
        The wall-clock time of that fit, without compiling.
    compile_seconds : float
        What a first fit takes more.
    mean_error, tail_error : float
        The largest absolute error in a mean, and in a 2.5% or 97.5% quantile, in posterior sds.
    sd_ratio : float
        Of the ratios of a parameter's sd to the reference's, the one farthest from 1.
    equivalent_draws : float
        How many exact, independent draws would give the means and sds as accurately.
    accuracy_per_second : float
        ``equivalent_draws / seconds``.
    parameters : tuple
        Each parameter's ``name``, ``mean_error``, ``sd_ratio`` and ``tail_error``.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> (row,) = bt.compare(reference=exact, draws={"mine": exact.sample(5000, seed=1)}).engines
    >>> row.name, row.verdict, row.draws
    ('mine', 'pass', 20000)
    """

    name: str
    verdict: Verdict
    message: str
    draws: int | None = None
    seconds: float | None = None
    compile_seconds: float | None = None
    mean_error: float | None = None
    sd_ratio: float | None = None
    tail_error: float | None = None
    equivalent_draws: float | None = None
    accuracy_per_second: float | None = None
    parameters: tuple[ParameterErrors, ...] = field(default=(), repr=False)


@dataclass(frozen=True, kw_only=True, repr=False)
class Comparison(Shown):
    """What `compare` returns.

    Attributes
    ----------
    name : str
        The model's.
    engines : tuple of EngineResult
        In the order given, engines before sets of draws.
    reference, scope : str
        What they were judged against, and what a pass then shows.
    warnings : tuple of str
        Reasons not to rely on the comparison.
    notes : tuple of str
        What was left out, and why.
    settings, versions, command, created, format_version
        As in a `Result`.

    Examples
    --------
    >>> import bayestwin as bt
    >>> exact = bt.analytic.Gaussian().fit([1.2, 0.4, 2.1, 1.7])
    >>> draws = {"long": exact.sample(5000, seed=1), "short": exact.sample(200, seed=2)}
    >>> [row.verdict for row in bt.compare(reference=exact, draws=draws, tolerance=0.1).engines]
    ['pass', 'inconclusive']
    """

    format_version: int = FORMAT_VERSION
    name: str
    engines: tuple[EngineResult, ...]
    reference: str
    scope: str = ""
    warnings: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()
    settings: RunSettings
    versions: dict[str, str]
    command: str | None = None
    created: str = ""

    _report = "comparison"
