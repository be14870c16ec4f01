"""The package as others install and import it."""

import inspect
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

import bayestwin as bt

ROOT = Path(__file__).parent.parent
HEAVY = {"numpy", "pandas", "pymc", "scipy", "xarray", "matplotlib"}


def test_every_subpackage_goes_into_the_wheel():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    folders = (ROOT / "bayestwin").walk(follow_symlinks=True)
    found = [folder for folder, _, files in folders if any(f.endswith(".py") for f in files)]
    assert {".".join(folder.relative_to(ROOT).parts) for folder in found} == set(listed)


def test_importing_the_package_and_its_command_line_loads_nothing_heavy():
    code = "import sys, bayestwin, bayestwin.cli; print(*sys.modules)"
    assert not HEAVY & set(subprocess.check_output([sys.executable, "-c", code], text=True).split())


@pytest.mark.parametrize("module", ["", "analytic", "models"])
def test_every_public_name_has_a_docstring_of_its_own(module):
    home = getattr(bt, module, bt)
    for name in home.__all__:
        written = inspect.getdoc(getattr(home, name)) or ""
        # A dataclass without one is given its signature.
        assert written and not written.startswith(f"{name}("), name
