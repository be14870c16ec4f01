"""Models that come without a reference, so that `validate` derives it from their graphs."""

from typing import Any

from bayestwin.validation.case import Case
from bayestwin.validation.suites.entry import Entry

_NOT_PYMC = "PyMC's SMC kernels are left out by default, as they are slow in so many dimensions."
_NO_SMC = "SMC is left out by default, as judging its particles here takes many minutes."


def _case(name: str, **options: Any) -> Case:
    from bayestwin.models import applied

    return Case(name, getattr(applied, name.replace("-", "_")), **options)


ENTRIES = (
    Entry(
        "random-slopes",
        "A mixed model with correlated intercepts and slopes for 30 groups",
        lambda name: _case(name, evidence=("none",), notes=(_NO_SMC,)),
        known={"nutpie:posterior": "NUTS misses the neck of the Cholesky factor's funnel."},
    ),
    Entry(
        "local-level",
        "A state-space model at 100 times",
        _case,
        known=dict.fromkeys(
            ("nutpie:diagnostics", "nutpie:posterior"),
            "In this form NUTS diverges where q is large, so its draws of q are too narrow.",
        ),
        too_slow_for_pymc=_NOT_PYMC,
    ),
    Entry(
        "logistic-groups",
        "A logistic mixed model with five answers in each of 40 groups",
        _case,
        too_slow_for_pymc=_NOT_PYMC,
    ),
    Entry(
        "many-coefficients",
        "A logistic regression with 20 coefficients",
        _case,
        too_slow_for_pymc=_NOT_PYMC,
    ),
    Entry(
        "count-level",
        "Poisson counts on a random walk of 60 steps",
        _case,
        known={"nutpie:diagnostics": "In this form NUTS diverges where q is large."},
        too_slow_for_pymc=_NOT_PYMC,
    ),
    Entry(
        "crossed-choices",
        "Yes-or-no answers of 30 people to 12 items",
        _case,
        too_slow_for_pymc=_NOT_PYMC,
    ),
)
