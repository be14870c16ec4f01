"""Compile a Stan program once, and talk to the executable as `server.hpp` describes."""

from __future__ import annotations

import os
import subprocess
import tempfile
import weakref
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from enum import IntEnum
from hashlib import sha256
from pathlib import Path

import numpy as np

from bayestwin.errors import InputError

_HEADER = Path(__file__).with_name("server.hpp")
HOW_TO_INSTALL = (
    "install the extra stan, and run `conda install -c conda-forge cmdstan` or set CMDSTAN to the "
    "folder that holds it"
)
_READY = b"bayestwin is served\n"


class StanTask(IntEnum):
    DENSITY, GRADIENT, TRACE, PARAMETERS, TRANSFORMED, GENERATED, INVERSE = range(7)


def has_cmdstan() -> bool:
    with suppress(ImportError, InputError):
        return bool(cmdstan_folder())
    return False


def cmdstan_folder() -> Path:
    import cmdstanpy

    try:
        return Path(cmdstanpy.cmdstan_path())
    except ValueError as error:
        raise InputError(f"CmdStan was not found; {HOW_TO_INSTALL}") from error


def compiled(cpp: str) -> Path:
    """The executable of a model's C++, from the user's cache if it was compiled before."""
    whole, cmdstan = _HEADER.read_text(encoding="utf-8") + cpp, cmdstan_folder()
    # CmdStan's makefile takes the level of optimisation from the variable O.
    key = sha256("\0".join([whole, str(cmdstan), os.environ.get("O", "3")]).encode()).hexdigest()
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bayestwin" / "stan"
    if not (executable := cache / key[:24]).exists():
        cache.mkdir(parents=True, exist_ok=True)
        # Built elsewhere and then moved, so that two processes never see half an executable.
        with tempfile.TemporaryDirectory(dir=cache) as folder:
            made = Path(folder, "model")
            made.with_suffix(".hpp").write_text(whole, encoding="utf-8")
            command = [os.environ.get("MAKE", "make"), str(made)]
            run = subprocess.run(
                command, cwd=cmdstan, capture_output=True, encoding="utf-8", errors="replace"
            )
            if run.returncode:
                lines = run.stderr.strip().splitlines()
                signs = ("error", "undefined reference", "not found", "No such file")
                reason = next((x for x in lines if any(sign in x for sign in signs)), lines[-1])
                raise RuntimeError(
                    "CmdStan could not build the program; if it came from conda, activate its "
                    f"environment, which sets the compiler ({reason})"
                )
            made.replace(executable)
    return executable


class Server:
    """Running copies of an executable: one more starts whenever a thread finds them all busy.

    `shapes` has all variables in Stan's order. See `Density.widths` for `widths`.
    """

    def __init__(self, executable: Path, data: str, name: str) -> None:
        self._arguments, self._owner = (executable, data, name), os.getpid()
        self._idle = [first := _Process(*self._arguments)]
        columns, *variables = (line.split() for line in first.description.split("\n"))
        self.widths = Counter(column.partition(".")[0] for column in columns)
        self.shapes = {name: tuple(map(int, lengths)) for name, *lengths in variables}

    def __call__(
        self,
        task: StanTask,
        rows: np.ndarray,
        width: int,
        settings: Sequence[int] | np.ndarray = (),
    ) -> tuple[np.ndarray, list[str]]:
        """`width` numbers for each row, which are nan where Stan rejects it, and Stan's reasons."""
        if self._owner != os.getpid():
            # A forked process must not share its parent's pipes.
            self._idle, self._owner = [], os.getpid()
        try:
            process = self._idle.pop()
        except IndexError:
            process = _Process(*self._arguments)
        # After an interruption it is not put back, as the rest of its reply is still to come.
        answer = process.ask(task, rows, width, settings)
        self._idle.append(process)
        return answer


class _Process:
    def __init__(self, executable: Path, data: str, name: str) -> None:
        self._name = name
        with tempfile.TemporaryDirectory() as folder:
            file = Path(folder, "data.json")
            file.write_text(data, encoding="utf-8")
            self._process = subprocess.Popen(
                [executable, "sample", "data", f"file={file}"],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                cwd=folder,
                env={**os.environ, "BAYESTWIN_SERVE": "1", "STAN_NUM_THREADS": "1"},
            )
            weakref.finalize(self, _end, self._process, os.getpid())
            assert self._process.stdin and self._process.stdout
            self._requests, self._replies = self._process.stdin, self._process.stdout
            last = b""
            while (line := self._replies.readline()) != _READY:
                if not line:
                    raise InputError(f"the data do not fit {name}: {_plain(last)}")
                last = line if line.strip() else last
        self.description = self._text().decode()

    def ask(
        self, task: StanTask, rows: np.ndarray, width: int, settings: Sequence[int] | np.ndarray
    ) -> tuple[np.ndarray, list[str]]:
        head = np.array([task, *rows.shape, width, len(settings)], np.int64).tobytes()
        body = np.asarray(settings, np.int64).tobytes() + np.asarray(rows, float).tobytes()
        self._requests.write(head + body)
        self._requests.flush()
        reasons = [_plain(reason) for reason in self._text().split(b"\0")[:-1]]
        found = np.frombuffer(self._read(8 * len(rows) * width))
        return found.reshape(len(rows), width).copy(), reasons

    def _text(self) -> bytes:
        return self._read(np.frombuffer(self._read(8), np.int64).item())

    def _read(self, count: int) -> bytes:
        if len(found := self._replies.read(count)) < count:
            raise RuntimeError(f"the executable of {self._name} ended with {self._process.wait()}")
        return found


def _plain(message: bytes) -> str:
    text = message.decode(errors="replace").strip()
    return text.replace("Exception: ", "").replace("in 'model.stan', ", "")


def _end(process: subprocess.Popen[bytes], owner: int) -> None:
    if os.getpid() == owner:
        process.kill()
        process.communicate()
