"""A Stan program where there is no CmdStan. stanli interprets it, with no compiler.

stanli drops the constants of ~, and has no hooks. So there is a posterior, and no evidence.
"""

from __future__ import annotations

import ctypes
import json
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from bayestwin.density.interface import Capability, Parameter
from bayestwin.density.stan.adapter import StanDensity
from bayestwin.density.stan.data import as_json
from bayestwin.density.stan.executable import HOW_TO_INSTALL, StanTask
from bayestwin.density.stan.prior import StanPriorMass
from bayestwin.errors import InputError, require_extra

_WITHOUT_CMDSTAN = f"CmdStan was not found, so stanli interprets the program; {HOW_TO_INSTALL}"
# What the program prints is dropped, as the executable's is.
_SILENCE = ctypes.CFUNCTYPE(None, ctypes.POINTER(ctypes.c_char), ctypes.c_int)(lambda *_: None)


class InterpretedDensity(StanDensity):
    """Generated quantities are left out, since nothing here tells which of them are random."""

    def __init__(
        self, path: str | Path, data: str | Path | Mapping[str, Any] | None = None
    ) -> None:
        require_extra("stanli", f"CmdStan was not found ({HOW_TO_INSTALL}). Without it, a program")
        if not Path(path).is_file():
            raise InputError(f"no such file: {path}")
        self.path, self.data, self.generated, self.random = Path(path), as_json(data), {}, {}
        self.text = self.path.read_text("utf-8", errors="replace")
        variables = [
            Parameter(name, shape, labels=tuple(range(1, n + 1) for n in shape))
            for name, shape in self._server.shapes.items()
        ]
        self.parameters = tuple(each for each in variables if each.name in self._server.free)
        self.derived = tuple(each for each in variables if each.name not in self._server.free)

    @property
    def executable(self) -> Path:
        raise InputError(f"the sampler stan needs CmdStan; try nutpie, or {HOW_TO_INSTALL}")

    @cached_property
    def _server(self) -> Interpreter:  # type: ignore[override]
        return Interpreter(self.text, self.path, self.data)

    @property
    def _work_of_calls(self) -> float:
        """They cannot be counted, so each number of the data is taken to need one."""
        return 10.0 * self.data.count(",")

    @cached_property
    def _normalised(self) -> tuple[StanPriorMass, str | None]:
        return StanPriorMass(), _WITHOUT_CMDSTAN

    @property
    def notes(self) -> Sequence[str]:  # type: ignore[override]
        return ()

    def why_not(self, capability: Capability) -> str | None:
        is_lost = capability == "prior and likelihood"
        return _WITHOUT_CMDSTAN if is_lost else super().why_not(capability)


class Interpreter:
    """It answers as a `Server` does. `free` are the names of the parameters."""

    def __init__(self, text: str, path: Path, data: str) -> None:
        import stanli

        # Its reader takes the numbers that JSON lacks only as strings.
        data = json.dumps(json.loads(data, parse_constant=str))
        try:
            model = stanli.bridgestan_model(
                stan_code=text, data=data, include_paths=[path.resolve().parent], seed=1, warn=False
            )
        except RuntimeError as error:
            raise InputError(f"stanli cannot load {path} with its data: {error}") from error
        model.stanlib.bs_set_print_callback(_SILENCE, None)
        self._model, self._lock = model, threading.Lock()
        self.free = {name.partition(".")[0] for name in model.param_names()}
        self.widths = Counter(name.partition(".")[0] for name in model.param_unc_names())
        # The last element of each variable has its lengths as indices.
        elements = (name.split(".") for name in model.param_names(include_tp=True))
        self.shapes = {name: tuple(map(int, indices)) for name, *indices in elements}

    def __call__(
        self,
        task: StanTask,
        rows: np.ndarray,
        width: int,
        settings: Sequence[int] | np.ndarray = (),
    ) -> tuple[np.ndarray, list[str]]:
        found, reasons = np.full((len(rows), width), np.nan), []
        with self._lock:
            for row, out in zip(np.ascontiguousarray(rows, float), found, strict=True):
                try:
                    self._evaluate(task, row, np.asarray(settings, int), out)
                except RuntimeError as error:
                    reasons.append(str(error))
        return found, reasons

    def _evaluate(
        self, task: StanTask, row: np.ndarray, columns: np.ndarray, out: np.ndarray
    ) -> None:
        model = self._model
        if task is StanTask.DENSITY:
            out[0] = model.log_density(row)
        elif task is StanTask.GRADIENT:
            out[0], out[1:] = model.log_density_gradient(row)
        elif task is StanTask.INVERSE:
            out[:] = model.param_unconstrain(row)
        else:
            try:
                out[:] = model.param_constrain(row, include_tp=task is not StanTask.PARAMETERS)[
                    columns
                ]
            except RuntimeError:
                # As in Stan, the parameters stand even if a transformed one is refused.
                with suppress(RuntimeError):
                    free = model.param_constrain(row)
                    out[columns < len(free)] = free[columns[columns < len(free)]]
