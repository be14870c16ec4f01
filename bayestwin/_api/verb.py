"""What every public verb does before and after its own work."""

import functools
import inspect
from collections.abc import Callable, Collection, Mapping
from numbers import Number
from pathlib import Path
from typing import Any

from bayestwin.errors import InputError, unknown_name
from bayestwin.execution.progress import progress_to
from bayestwin.execution.session import Session
from bayestwin.execution.state import interruptible, restoring_state
from bayestwin.execution.workers import Workers

# Each of PyMC's names, and ours for it. The first of ours that a verb has is the one meant.
_PYMC_NAMES = {
    "random_seed": ("seed",),
    "draws": ("samples", "particles"),
    "cores": ("jobs",),
    "nuts_sampler": ("sampler",),
    "nuts_sampler_kwargs": ("sampler_options",),
    "progressbar": ("progress",),
    "chains": ("runs",),
}
# What ArviZ and PyMC call a fit.
_NAMES_OF_A_FIT = ("idata", "trace")


def verb[**P, T](also: Collection[str] = ()) -> Callable[[Callable[P, T]], Callable[P, T]]:
    """Take PyMC's names for options, refuse unknown ones, and leave the process as it was found.

    `also` names what the function takes as `**options`. Ctrl-C always ends the call.
    """

    def decorate(function: Callable[P, T]) -> Callable[P, T]:
        parameters = inspect.signature(function).parameters.values()
        named = [p.name for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]

        @functools.wraps(function)
        def call(*args: P.args, **kwargs: P.kwargs) -> T:
            options = _in_our_names(kwargs, [*named, *also])
            with restoring_state(), interruptible():
                return function(*args, **options)

        return call

    return decorate


def session_among(arguments: Mapping[str, Any]) -> Session:
    """From those of a verb's arguments that say how the run is carried out."""
    given = {name: arguments[name] for name in ("resume", "command") if name in arguments}
    workers = {name: arguments.get(name) for name in ("scheduler", "timeout")}
    out = None if arguments["out"] is None else Path(arguments["out"])
    return Session(
        Workers(jobs=arguments["jobs"], **workers), progress_to(arguments["progress"]), out, **given
    )


def _in_our_names(given: dict[str, Any], known: list[str]) -> dict[str, Any]:
    options = dict(given)
    ours_for = {
        theirs: known_names[0]
        for theirs, names in _PYMC_NAMES.items()
        if (known_names := [name for name in names if name in known])
    }
    for theirs, ours in ours_for.items():
        # Our own `draws` are draws to be judged, so a number can only be PyMC's.
        is_theirs = theirs not in known or (
            theirs == "draws" and isinstance(options.get(theirs), Number)
        )
        if is_theirs and (value := options.pop(theirs, None)) is not None:
            if options.get(ours) is not None:
                raise InputError(f"`{theirs}` is PyMC's name for `{ours}`; give only one of them")
            is_generator = theirs == "random_seed" and hasattr(value, "integers")
            options[ours] = int(value.integers(2**31)) if is_generator else value
    if "sampler_options" in known:
        ours_for["target_accept"] = "sampler_options"
        if (rate := options.pop("target_accept", None)) is not None:
            others = options.get("sampler_options") or {}
            if "target_accept" in others:
                raise InputError("`target_accept` is also among the `sampler_options`")
            options["sampler_options"] = {**others, "target_accept": rate}
    for name in options:
        if name in _NAMES_OF_A_FIT and (own := [n for n in ("fit", "draws") if n in known]):
            raise InputError(f"no option {name!r}; give your fit as `{own[0]}`")
        if name not in known:
            raise unknown_name("option", name, dict.fromkeys([*known, *ours_for]))
    return options
