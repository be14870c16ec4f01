"""Check MCMC and sequential-Monte-Carlo results against exact answers.

The public names are listed in ``__init__.pyi``. Each loads on first use.
"""

import lazy_loader as _lazy_loader

_public, __dir__, __all__ = _lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    # On request only, so that a checkout that is not installed can still be imported.
    if name == "__version__":
        from importlib.metadata import version

        return version("bayestwin")
    return _public(name)
