"""The versions of the packages that a result depends on."""

import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version

_PACKAGES = "bayestwin pymc pytensor nutpie numpyro jax numba arviz arviz-stats numpy scipy xarray"


def versions(packages: Iterable[str] = ()) -> dict[str, str]:
    found = {"python": platform.python_version()}
    for package in packages or _PACKAGES.split():
        with suppress(PackageNotFoundError):
            found[package] = version(package)
    return found
