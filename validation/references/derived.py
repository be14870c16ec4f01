"""The twin that is derived from a model, as its reference."""

from __future__ import annotations

from bayestwin.density.selection import chosen_variables
from bayestwin.errors import NoPosterior, NotDerivable, Undefined
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.execution.seeds import derive_seed
from bayestwin.reference import Declined, Reference
from bayestwin.validation.case import Case
from bayestwin.validation.settings import Settings

# The twin's standard errors, as shares of the tolerances. They then cost a pass under 1% of them.
_OF_TOLERANCE, _OF_EVIDENCE_TOLERANCE = 1 / 20, 1 / 50


def by_derivation(case: Case, settings: Settings, progress: Progress = no_progress) -> Reference:
    """It has all the parameters, as the test of dependence needs them."""
    from bayestwin.derivation import Precision, derive
    from bayestwin.derivation.twin.making import twin_of

    precision = Precision(
        nats=min(_OF_EVIDENCE_TOLERANCE * settings.evidence_tolerance, 0.02),
        sds=min(_OF_TOLERANCE * settings.tolerance, 0.02),
    )
    try:
        seed = derive_seed(settings.seed, case.name, "derived")
        found = derive(case.density, seed, precision, progress)
        names = [each.name for each in chosen_variables(found.whole)]
        names += [v.name for v in found.whole.derived if v.name in (settings.var_names or ())]
        while True:
            try:
                return twin_of(found, names, progress=progress)
            except Undefined as fault:
                names = [name for name in names if name != fault.name]
    except NoPosterior:
        raise
    except NotDerivable as reason:
        raise Declined(str(reason)) from reason
