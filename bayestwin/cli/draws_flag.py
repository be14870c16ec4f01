"""`--draws FILE...` in a command that takes several fits."""

from itertools import takewhile
from pathlib import Path
from typing import Any

from typer.core import TyperCommand

from bayestwin.cli import options as shared

# No path holds this character.
_JOIN = "\0"


class CommandWithFits(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        """Make one value of the files that follow a `--draws`, which the parser would scatter."""
        args = list(args)
        for at, argument in enumerate(args):
            if argument.startswith("--draws=") or args[at - 1 : at] == ["--draws"]:
                more = list(takewhile(_is_file_of_draws, args[at + 1 :]))
                args[at : at + 1 + len(more)] = [_JOIN.join([argument, *more])]
        return super().parse_args(ctx, args)


def _is_file_of_draws(argument: str) -> bool:
    return not argument.startswith("-") and argument.lower().endswith(shared.DRAW_FILES)


def fits_among(values: list[str] | None) -> list[list[str]]:
    """Each file is a fit, but CmdStan's chains after one `--draws` are one fit."""
    return [fit for value in values or () for fit in _sets_among(value.split(_JOIN))]


def _sets_among(files: list[str]) -> list[list[str]]:
    from bayestwin.data.cmdstan import is_chain

    chains = [file for file in files if is_chain(Path(file))]
    return [
        chains if file in chains else [file]
        for at, file in enumerate(files)
        if file not in chains or at == files.index(chains[0])
    ]
