"""The programs that made a fit, and those that its audit used."""

from collections.abc import Sequence

import xarray as xr

from bayestwin.density.stan.executable import has_cmdstan
from bayestwin.execution.versions import versions
from bayestwin.results.audit import ModelAudit
from bayestwin.validation.audit.subject import Subject

_ALWAYS = ("bayestwin", "arviz", "arviz-stats", "numpy", "scipy", "xarray")
# By the class of a model's density, or by the name of an engine.
_PACKAGES = {
    "BambiDensity": ("bambi",),
    "PyMCDensity": ("pymc", "pytensor", "numba"),
    "NumPyroDensity": ("numpyro", "jax"),
    "InterpretedDensity": ("stanli",),
    "nutpie": ("nutpie",),
    "numpyro": ("numpyro", "jax"),
    "laplace": ("pymc-extras",),
    "pathfinder": ("pymc-extras",),
}


def maker_of(fit: xr.DataTree) -> str:
    """As the fit itself states it, in ArviZ's attributes."""
    attrs = fit["posterior"].attrs
    return " through ".join(
        f"{attrs[key]} {attrs.get(f'{key}_version', '')}".strip()
        for key in ("inference_library", "modeling_interface")
        if key in attrs
    )


def versions_for(subjects: Sequence[Subject], audits: Sequence[ModelAudit]) -> dict[str, str]:
    used = [kind.__name__ for subject in subjects for kind in type(subject.density).__mro__]
    runs = (run for audit in audits for run in (audit.validation, audit.sbc) if run)
    used += [check.engine or "" for run in runs for check in run.cases[0].checks]
    used += [audit.sampler for audit in audits]
    # Without a twin, nutpie makes the reference and checks the evidence.
    used += ["nutpie" for audit in audits if not audit.derivation]
    found = versions([*_ALWAYS, *(each for name in used for each in _PACKAGES.get(name, ()))])
    if "StanDensity" in used and has_cmdstan():
        import cmdstanpy

        found["CmdStan"] = ".".join(map(str, cmdstanpy.cmdstan_version() or ["unknown"]))
    return found
