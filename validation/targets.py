"""From whatever a user names as a target to cases."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from bayestwin.data.tables import READER_OPTIONS
from bayestwin.errors import InputError, unknown_name
from bayestwin.execution.state import one_blas_thread
from bayestwin.kinds.request import KINDS, problem
from bayestwin.validation.case import Case, built
from bayestwin.validation.model_file import is_stan, load_cases, load_model, takes_data
from bayestwin.validation.references.given import with_given_reference
from bayestwin.validation.suites import CASES, SUITES, case_named, suite_named
from bayestwin.validation.twins import twin_case

# What a verb may be given for a target that is a kind.
KIND_OPTIONS = frozenset(
    {"data", "last_row", *READER_OPTIONS, *(name for k in KINDS.values() for name in k.options)}
)


# The pytest plugin makes its cases before any `validate` has begun.
@one_blas_thread()
def cases_from(
    target: Any,
    reference: Any = None,
    *,
    model: Any = None,
    mapping: Mapping[str, str] | None = None,
    options: Mapping[str, Any] | None = None,
) -> list[Case]:
    """`options` are those of a kind, `data` among them, and `model` stands in for its twin."""
    targets = _listed(target)
    options = {name: value for name, value in (options or {}).items() if value is not None}
    of_a_kind = [*options, *["model"] * (model is not None)]
    if "data" in options and any(takes_data(each, options["data"]) for each in targets):
        of_a_kind.remove("data")
    if of_a_kind and not any(isinstance(each, str) and each in KINDS for each in targets):
        raise InputError(f"`{of_a_kind[0]}` needs one of these targets: {', '.join(KINDS)}")
    cases: dict[int | str, Case] = {}
    for each in targets:
        for case in _cases(each, reference, model, options):
            # A built-in case that two suites share runs once.
            is_built_in = isinstance(each, str) and (each in SUITES or each in CASES)
            cases.setdefault(case.name if is_built_in else len(cases), case)
    if not cases:
        raise InputError("there are no cases to validate")
    if reference is not None and len(cases) > 1:
        raise InputError("a reference goes with one model, not with several cases")
    return [
        with_given_reference(
            replace(
                case.for_a_run(),
                reference=case.reference if reference is None else reference,
                mapping={**case.mapping, **(mapping or {})},
            )
        )
        for case in cases.values()
    ]


def max_runs_of(target: Any) -> int | None:
    """A suite's own budget of evidence runs."""
    match _listed(target):
        case [str(name)] if name in SUITES:
            return SUITES[name].max_runs
    return None


def _listed(target: Any) -> Sequence[Any]:
    return target if isinstance(target, Sequence) and not isinstance(target, str) else [target]


def _cases(target: Any, reference: Any, model: Any, options: dict[str, Any]) -> list[Case]:
    if isinstance(target, Case):
        return [target]
    if target is None:
        return suite_named("quick") if reference is None else [Case("draws", None)]
    data = options.get("data")
    if (
        isinstance(target, Path)
        or is_stan(target)
        or (isinstance(target, str) and target.endswith(".py"))
    ):
        return load_cases(target, data)
    if not isinstance(target, str):
        made = built(target, data if takes_data(target, data) else None)
        return [Case(getattr(made, "name", None) or "model", made)]
    if target in KINDS:
        return [_kind_case(target, model, dict(options))]
    if target in SUITES:
        return suite_named(target)
    if target in CASES:
        return [case_named(target)]
    raise unknown_name("suite, case, kind or FILE.py", target, [*SUITES, *KINDS, *CASES])


def _kind_case(kind: str, model: Any, options: dict[str, Any]) -> Case:
    if "data" not in options:
        raise InputError(f"{kind} needs `data`, the table to fit")
    posed = problem(kind, options.pop("data"), **options)
    # With few rows the prior's funnel survives in the posterior; the non-centred form has none.
    form = {"centred": False} if kind == "regression" and _is_prior_bound(posed.data) else None
    title = KINDS[kind].description
    case = twin_case(kind, posed.prior, posed.data, form=form, title=title, notes=posed.notes)
    if model is None:
        return case
    if isinstance(model, str | Path):
        # `data` is the table here, so a Stan program has its own beside it.
        own = load_model(model, Path(model).with_suffix(".json") if is_stan(model) else None)
    else:
        own = built(model)
    note = "There is no predictive check, as the model's inputs are not known."
    return replace(case, model=own, prediction=None, notes=(*case.notes, note))


def _is_prior_bound(data: Mapping[str, Any]) -> bool:
    rows, columns = data["X"].shape
    return bool(rows < 2 * columns)
