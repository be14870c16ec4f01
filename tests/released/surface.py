"""Describe what a program can rely on. `python tests/released/surface.py` prints it as JSON.

Each release's description is kept beside this file, under the release's commit. It holds only what
the release added, and of that only what its user docs show.
"""

import dataclasses
import inspect
import json
import typing

import typer

import bayestwin as bt
from bayestwin.cli import app
from bayestwin.results.calibration import Calibration
from bayestwin.results.changes import Diff
from bayestwin.results.evidence import EvidenceResult
from bayestwin.results.fit import FitComparison, TTestResult
from bayestwin.results.lectures import Lectures
from bayestwin.results.verdict import EXIT_CODES

MODULES = ("", "analytic", "models", "examples", "testing")
RECORDS = (bt.Result, Calibration, Diff, EvidenceResult, FitComparison, TTestResult, Lectures)


def public(module):
    """The public objects of one of MODULES, by name."""
    home = getattr(bt, module, bt)
    own = [n for n, v in vars(home).items() if getattr(v, "__module__", "") == home.__name__]
    listed = getattr(home, "__all__", [name for name in own if not name.startswith("_")])
    return {name: getattr(home, name) for name in listed}


def names():
    """Each public name and class member, with its parameters if it can be called."""
    found = {}
    for module in MODULES:
        for name, value in public(module).items():
            path = f"{module}.{name}".lstrip(".")
            found[path] = _parameters(value)
            if inspect.isclass(value):
                found |= {f"{path}.{m}": _parameters(v) for m, v in _members(value).items()}
    return found


def flags():
    """Each command's options and arguments, with their defaults."""
    return {
        name: {flag: repr(p.default) for p in command.params for flag in p.opts}
        for name, command in typer.main.get_command(app).commands.items()
    }


def json_keys():
    """The keys of each record that is written as JSON, and of the records within it."""
    found, waiting = {}, list(RECORDS)
    while waiting:
        kind = waiting.pop()
        waiting += typing.get_args(kind)
        if dataclasses.is_dataclass(kind) and kind.__name__ not in found:
            found[kind.__name__] = [field.name for field in dataclasses.fields(kind)]
            waiting += typing.get_type_hints(kind).values()
    return found


def _members(kind):
    ours = [base for base in kind.__mro__ if base.__module__.startswith("bayestwin")]
    declared = {name for base in ours for name in (*vars(base), *inspect.get_annotations(base))}
    return {name: getattr(kind, name, None) for name in sorted(declared) if name[0] != "_"}


def _parameters(value):
    is_error = inspect.isclass(value) and issubclass(value, BaseException)
    if is_error or not callable(value):
        return []
    return [
        "*, " * (each.kind is each.KEYWORD_ONLY) + str(each.replace(annotation=each.empty))
        for each in inspect.signature(value).parameters.values()
    ]


if __name__ == "__main__":
    parts = {"names": names(), "flags": flags(), "json_keys": json_keys(), "exit_codes": EXIT_CODES}
    sections = (
        f"{json.dumps(part)}: {{\n"
        + ",\n".join(f" {json.dumps(key)}: {json.dumps(value)}" for key, value in rows.items())
        + "\n}"
        for part, rows in parts.items()
    )
    print("{" + ",\n".join(sections) + "}")
