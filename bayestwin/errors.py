"""The one error that means the input, and not the program, is at fault."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches
from importlib.util import find_spec
from numbers import Integral
from typing import Any

# Each optional package, and the extra that installs it.
EXTRAS = {
    "bambi": "bambi",
    "cmdstanpy": "stan",
    "funsor": "numpyro",
    "jax": "numpyro",
    "numpyro": "numpyro",
    "pymc_extras": "pymc-extras",
    "stanli": "stanli",
}
_CAVEATS = {"pymc_extras": ", which may replace PyMC by an older release that pymc-extras supports"}


class InputError(ValueError):
    """Bad usage or input. The command line prints the message and exits with 2.

    The message names the cause. It is a ValueError, so code that catches those catches it too.

    Examples
    --------
    >>> import bayestwin as bt
    >>> try:
    ...     bt.validate(tolerence=0.2)
    ... except bt.InputError as error:
    ...     print(error)
    no option 'tolerence'; did you mean 'tolerance'?
    """


class NotDerivable(InputError):
    """No rule gives the model's exact answer. The message names what stood in the way.

    Examples
    --------
    >>> import pymc as pm
    >>> import bayestwin as bt
    >>> with pm.Model() as model:
    ...     count = pm.Poisson("count", 3)
    >>> try:
    ...     bt.derive(model)
    ... except bt.NotDerivable as reason:
    ...     print(reason)
    count is discrete, and its Poisson prior is not known to have finitely many values
    """


class NoPosterior(NotDerivable):
    """The posterior is improper, so no other method would do better."""


class Undefined(NotDerivable):
    """The Deterministic `name` is not a number on a part of the posterior."""

    name: str


class QuadratureError(InputError):
    """The density could not be integrated to a known error. The message says why.

    Examples
    --------
    >>> import numpy as np
    >>> from bayestwin import analytic
    >>> try:
    ...     analytic.integrate(lambda u: np.full(len(u), np.nan), np.zeros((8, 1)))
    ... except analytic.QuadratureError as error:
    ...     print(error)
    the density is zero or not a number at every starting point
    """


@contextmanager
def as_input_error() -> Iterator[None]:
    """Pass on a refusal by a twin, which raises ValueError as it imports nothing of ours."""
    try:
        yield
    except ValueError as error:
        raise InputError(str(error)) from error


def unknown_name(what: str, name: str, choices: Iterable[str]) -> InputError:
    """The error for a name that is not among `choices`, with the nearest one if any is near."""
    known = list(choices)
    by_lower_case = {choice.lower(): choice for choice in known}
    if near := get_close_matches(name.lower(), by_lower_case, n=1):
        return InputError(f"no {what} {name!r}; did you mean {by_lower_case[near[0]]!r}?")
    shown = ", ".join(known[:12]) + (", ..." if len(known) > 12 else "")
    return InputError(f"no {what} {name!r}; there are: {shown}")


def how_to_install(package: str) -> str:
    if package not in EXTRAS:
        return f"run pip install {package}"
    return f'run pip install ".[{EXTRAS[package]}]" in a clone of bayestwin' + _CAVEATS.get(
        package, ""
    )


def require_extra(package: str, purpose: str) -> None:
    if find_spec(package) is None:
        missing = f"{purpose} needs {package}, which is not installed"
        raise InputError(f"{missing}; {how_to_install(package)}")


def check_counts(**counts: tuple[Any, int]) -> None:
    """Each is an option's value and the least that it may be."""
    for name, (value, least) in counts.items():
        if not isinstance(value, Integral) or value < least:
            raise InputError(f"`{name}` must be a whole number of at least {least}, not {value!r}")


def describe_error(error: BaseException) -> str:
    """One line, as libraries put whole graphs and tables into their messages."""
    first_line = next(iter(str(error).strip().splitlines()), "")[:300]
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")
