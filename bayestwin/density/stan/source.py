"""What Stan's compiler says of a program. None of this needs the program to be built."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from bisect import bisect_left
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import Any

from bayestwin.density.stan.executable import cmdstan_folder
from bayestwin.density.stan.flow import Flow, Key
from bayestwin.density.stan.sites import hooked
from bayestwin.density.stan.statements import Statements
from bayestwin.density.stan.tree import blocks_of
from bayestwin.errors import InputError

_COMMENT_OR_STRING = re.compile(rb'//[^\n]*|/\*.*?\*/|"[^"]*"', re.DOTALL)
# A quoted statement fits on a line of a message.
_LONGEST_QUOTE = 70


class StanSource:
    """The `text` with its included files, its `cpp` with hooks at `sites`, and its `statements`.

    stanc prints its tree without places, so a statement is known by the number of its semicolon.
    """

    def __init__(self, text: str, info: dict[str, Any]) -> None:
        self.text, self.info = text, info
        # Under one name, so that the same program is compiled once wherever it lies.
        with tempfile.TemporaryDirectory() as folder:
            (path := Path(folder, "model.stan")).write_text(text, encoding="utf-8")
            _stanc(Path(path.name), cwd=folder)
            self.cpp, self.sites = hooked(path.with_suffix(".hpp").read_text("utf-8", "replace"))
            self._tree = _stanc(Path(path.name), "debug-decorated-ast", cwd=folder)
        self._code = _COMMENT_OR_STRING.sub(_blanked, text.encode())
        self._ends = [found.start() for found in re.finditer(b";", self._code)]
        self._lines = [0, *(found.end() for found in re.finditer(b"\n", self._code))]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "statements"}

    @classmethod
    def read(cls, path: Path) -> StanSource:
        if not path.is_file():
            raise InputError(f"no such file: {path}")
        included = f"include-paths={path.resolve().parent}"
        info = json.loads(_stanc(path.resolve(), "info", included))
        for block in ("parameters", "transformed parameters"):
            for name, declared in info[block].items():
                if declared["type"] not in ("real", "int"):
                    raise InputError(f"{path}: {name} is complex or a tuple; declare it as reals")
        if info["included_files"]:
            return cls(
                _stanc(path.resolve(), "auto-format", "canonicalize=includes", included), info
            )
        # The user's own text keeps its line numbers for Stan's messages.
        return cls(path.read_text("utf-8", errors="replace"), info)

    @cached_property
    def statements(self) -> Statements | None:
        """None if this stanc's tree cannot be read, as its form is not promised."""
        try:
            blocks = blocks_of(self._tree)
            trees = (tree for block in blocks.values() for each in block for tree in each.walk())
            if sum(tree.number >= 0 for tree in trees) != len(self._ends):
                return None
            statements = Statements(Flow(blocks))
        except (LookupError, TypeError, ValueError, RecursionError):
            return None
        constrained = [
            each for each in statements.parameters.values() if each.transform != "Identity"
        ]
        is_hooked = len(constrained) == sum(site.kind == "jacobian" for site in self.sites)
        return statements if is_hooked else None

    @cached_property
    def keys(self) -> list[Key]:
        """Of each site: its statement, its function, and how many of that come before it there."""
        seen: Counter[tuple[int, str]] = Counter()
        keys = []
        for site in self.sites:
            statement = self.statement_at(*site.place)
            keys.append((statement, site.function, seen[statement, site.function]))
            seen[statement, site.function] += 1
        return keys

    def statement_at(self, line: int, column: int) -> int:
        return bisect_left(self._ends, self._lines[line - 1] + column)

    def statement_in(self, message: str) -> int:
        """The first that one of Stan's messages names, or -1."""
        found = re.search(r"\(line (\d+), column (\d+)", message)
        return self.statement_at(int(found[1]), int(found[2])) if found else -1

    def quoted(self, statement: int) -> str:
        """The statement and its line, for a message."""
        after, end = self._ends[statement - 1] + 1 if statement else 0, self._ends[statement]
        starts = [self._lines[site.place[0] - 1] + site.place[1] for site in self.sites]
        # One without a site is shown from the last brace, and so with any condition of its own.
        braces = (self._code.rfind(brace, after, end) + 1 for brace in (b"{", b"}"))
        start = min((at for at in starts if after <= at < end), default=max(after, *braces))
        text = " ".join(self._code[start:end].decode(errors="replace").split())
        text = text if len(text) <= _LONGEST_QUOTE else text[:_LONGEST_QUOTE] + "…"
        line = self._code.count(b"\n", 0, end - len(self._code[start:end].lstrip())) + 1
        return f'"{text}" (line {line})'

    def why_not_apart(self) -> str | None:
        """Why the prior cannot be told from the likelihood."""
        if self.statements is None:
            return "the program could not be read from the output of this version of stanc"
        if unclassed := self.statements.terms("unclassed"):
            return (
                f"{self.quoted(min(unclassed))} cannot be classed as prior or as likelihood; give "
                "each of them a statement of its own"
            )
        return None

    def why_no_evidence(self) -> str | None:
        """The reasons that the text alone shows."""
        if reason := self.why_not_apart():
            return reason
        assert self.statements
        if rejects := self.statements.flow.rejects:
            return (
                f"the reject on line {self._code.count(b'\n', 0, self._ends[min(rejects)]) + 1} "
                "may cut off a part of the prior; declare the constraint on the parameter instead"
            )
        return None


def _blanked(found: re.Match[bytes]) -> bytes:
    return re.sub(rb"[^\n]", b" ", found[0])


def _stanc(path: Path, *options: str, cwd: str | None = None) -> str:
    stanc = cmdstan_folder().resolve() / "bin" / "stanc"
    command = [str(stanc), *(f"--{option}" for option in options), str(path)]
    run = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8", errors="replace")
    if run.returncode:
        # Between its first and last lines, stanc shows the program.
        lines = [
            line for line in run.stderr.splitlines() if not re.match(r"\s*(-+|\d+:.*|\^|)$", line)
        ]
        raise InputError(" ".join(" ".join(lines).split()))
    return run.stdout
