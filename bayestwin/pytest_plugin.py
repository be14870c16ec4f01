"""The pytest plugin: suites as parametrised tests, and one false-alarm budget for the test run.

pytest loads this wherever bayestwin is installed. What is heavy waits for a marked test.
"""

from __future__ import annotations

import inspect
import os
import re
import shlex
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pytest

from bayestwin.budget import FALSE_ALARM, Account, charged_to

_CASE = "bayestwin_case"
_USAGE = f"@pytest.mark.bayestwin(TARGET, ...) goes with a test that takes `{_CASE}`"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("bayestwin").addoption
    add("--bayestwin-seed", type=int, default=0, metavar="N", help="The assertions' seed (0).")
    add(
        "--bayestwin-false-alarm",
        type=float,
        default=FALSE_ALARM,
        metavar="P",
        help=f"The chance that any assertion in the run fails on right results ({FALSE_ALARM:g}).",
    )
    add("--bayestwin-out", metavar="DIR", help="Write each assertion's report in a folder here.")
    add("--bayestwin-update", action="store_true", help="Write the files of `assert_unchanged`.")


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"bayestwin(*targets, **options): run the test on each case of the targets, as `{_CASE}`",
    )
    _take_lone_functions_as_targets(config)
    if not 0 < (budget := config.getoption("bayestwin_false_alarm")) <= 0.05:
        raise pytest.UsageError(f"--bayestwin-false-alarm must lie in (0, 0.05], not {budget}")
    if (seed := config.getoption("bayestwin_seed")) < 0:
        raise pytest.UsageError(f"--bayestwin-seed must be at least 0, not {seed}")


def _take_lone_functions_as_targets(config: pytest.Config) -> None:
    """pytest takes a marker's only argument for the test, if it is a function."""
    if "bayestwin" in vars(pytest.mark):
        return

    def marker(*targets: Any, **options: Any) -> Any:
        plain = pytest.mark.__getattr__("bayestwin")
        is_bare = len(targets) == 1 and not options and _is_test(targets[0])
        return plain(*targets) if is_bare else plain.with_args(*targets, **options)

    marker.with_args = lambda *targets, **options: marker([], *targets, **options)  # type: ignore[attr-defined]
    vars(pytest.mark)["bayestwin"] = marker
    config.add_cleanup(lambda: vars(pytest.mark).pop("bayestwin"))


def _is_test(value: Any) -> bool:
    if not inspect.isfunction(value):
        return inspect.isclass(value)
    return value.__name__.startswith("test") or _CASE in inspect.signature(value).parameters


def pytest_generate_tests(metafunc: pytest.Metafunc) -> None:
    test = metafunc.definition
    found = list(test.iter_markers_with_node("bayestwin"))
    if not found and _CASE not in metafunc.fixturenames:
        return
    # Stacked markers add up, from the top. A test's own replace those of its class or module.
    markers = [marker for node, marker in reversed(found) if node is found[0][0]]
    if not markers or not all(m.args for m in markers) or _CASE not in metafunc.fixturenames:
        pytest.fail(f"{test.name}: {_USAGE}", pytrace=False)
    from bayestwin.errors import InputError

    folders = test.path.parent, metafunc.config.rootpath
    try:
        cases = [case for marker in markers for case in _cases_of(marker, folders)]
    except InputError as error:
        problem = f"{test.name}: {error}"
    else:
        metafunc.parametrize(_CASE, cases, ids=[case.name for case in cases])
        return
    pytest.fail(problem, pytrace=False)


def _cases_of(marker: pytest.Mark, folders: tuple[Path, ...]) -> list[Any]:
    from bayestwin.validation.targets import cases_from

    lists = (each if isinstance(each, list | tuple) else [each] for each in marker.args)
    targets = [_located(target, folders) for each in lists for target in each]
    options = dict(marker.kwargs)
    own = {name: options.pop(name, None) for name in ("reference", "model", "mapping")}
    own["model"] = _located(own["model"], folders)
    options["data"] = _located(options.get("data"), folders)
    return cases_from(targets, options=options, **own)


# The older kind of wrapper, as this must load under whichever pytest a user has.
@pytest.hookimpl(hookwrapper=True)
def pytest_collection() -> Iterator[None]:
    with charged_to(Account(false_alarm=None)):
        yield


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_protocol(item: pytest.Item) -> Iterator[None]:
    """Any test may assert, so each gets an equal part.

    Each xdist worker collects every test, so all reach the same parts without a word between them.
    """
    option = item.config.getoption
    part = option("bayestwin_false_alarm") / max(len(item.session.items), 1)
    seed, out = option("bayestwin_seed"), option("bayestwin_out")
    test = _address(item)
    # Run alone, the test would get the whole budget, so its command names its part.
    command = ["pytest", test, f"--bayestwin-seed={seed}", f"--bayestwin-false-alarm={part!r}"]
    folder = item.config.invocation_params.dir / out / _folder_name(test) if out else None
    account = Account(
        false_alarm=part,
        seed=seed,
        command=shlex.join(command),
        out=folder,
        update=option("bayestwin_update"),
    )
    with charged_to(account):
        yield


def _located(target: Any, folders: tuple[Path, ...]) -> Any:
    """A file is sought beside the test and then at the root, wherever pytest was started."""
    if isinstance(target, os.PathLike) or (isinstance(target, str) and Path(target).suffix):
        return next((f / target for f in folders if (f / target).is_file()), target)
    return target


def _address(item: pytest.Item) -> str:
    """The node id as it is typed: from the folder of the run, and without xdist's group."""
    folder = item.config.invocation_params.dir
    same_drive = item.path.anchor == folder.anchor
    path = str(item.path.relative_to(folder, walk_up=True) if same_drive else item.path)
    if "::" not in item.nodeid or item.parent is None:
        return path
    return "::".join([path, *item.parent.nodeid.split("::")[1:], item.name])


def _folder_name(test: str) -> str:
    readable = re.sub(r"[^A-Za-z0-9_]+", "-", test).strip("-")[-100:]
    return f"{readable}-{zlib.crc32(test.encode(errors='replace')):08x}"
