"""The one error that means the input, and not the program, is at fault."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class InputError(ValueError):
    """Bad usage or input. The command line prints the message and exits with 2."""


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


def describe_error(error: BaseException) -> str:
    """One line, as libraries put whole graphs and tables into their messages."""
    first_line = next(iter(str(error).strip().splitlines()), "")[:300]
    return f"{type(error).__name__}: {first_line}".removesuffix(": ")
