"""The package as others install and import it."""

import ast
import inspect
import re
import subprocess
import sys
import tomllib
from graphlib import TopologicalSorter
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

import bayestwin as bt

ROOT = Path(__file__).parent.parent
HEAVY = {"numpy", "pandas", "pymc", "scipy", "xarray", "matplotlib"}
PYPROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))
REQUIRED = [Requirement(line) for line in PYPROJECT["project"]["dependencies"]]
OPTIONAL = [
    Requirement(line)
    for extra in PYPROJECT["project"]["optional-dependencies"].values()
    for line in extra
]


def imported_packages():
    for folder, _, files in (ROOT / "bayestwin").walk(follow_symlinks=True):
        for file in (folder / name for name in files if name.endswith(".py")):
            for node in ast.walk(ast.parse(file.read_text(encoding="utf-8"))):
                if isinstance(node, ast.Import):
                    yield from (alias.name.partition(".")[0] for alias in node.names)
                elif isinstance(node, ast.ImportFrom) and node.level == 0:
                    yield node.module.partition(".")[0]


def test_every_package_that_we_import_is_declared():
    declared = {canonicalize_name(each.name) for each in REQUIRED + OPTIONAL}
    providers = packages_distributions()
    imported = set(imported_packages()) - sys.stdlib_module_names - {"bayestwin"}
    assert "pymc" in imported
    assert not {
        package
        for package in imported
        if declared.isdisjoint(map(canonicalize_name, providers.get(package, [package])))
    }


def test_the_oldest_pins_are_our_lower_bounds():
    pins = dict(line.split("==") for line in (ROOT / "constraints-oldest.txt").read_text().split())
    for each in REQUIRED + OPTIONAL:
        (bound,) = [limit.version for limit in each.specifier if limit.operator == ">="]
        assert Version(pins[canonicalize_name(each.name)]) == Version(bound), each.name


def test_every_subpackage_goes_into_the_wheel():
    listed = PYPROJECT["tool"]["setuptools"]["packages"]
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


def test_no_modules_import_each_other_in_a_circle():
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("bayestwin", exclude_type_checking_imports=True, cache_dir=None)
    imports = {name: graph.find_modules_directly_imported_by(name) for name in graph.modules}
    assert "bayestwin.errors" in imports["bayestwin.validation.runner"]
    TopologicalSorter(imports).prepare()


def test_no_message_below_the_command_line_names_a_flag():
    named = []
    for folder, _, files in (ROOT / "bayestwin").walk(follow_symlinks=True):
        for file in (folder / name for name in files if name.endswith(".py")):
            nodes = ast.walk(ast.parse(file.read_text(encoding="utf-8")))
            texts = " ".join(str(node.value) for node in nodes if isinstance(node, ast.Constant))
            # The pytest plugin's own flags have no other name.
            flags = re.findall(r"[ (`]--(?!bayestwin)[a-z][a-z-]+", texts)
            named += [(file.name, flag) for flag in flags if "cli" not in folder.parts[-1:]]
    assert not named
