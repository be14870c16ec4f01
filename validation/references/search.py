"""The strongest reference to be had for a model that comes without one."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from bayestwin.density.languages import density_of
from bayestwin.errors import NoPosterior, describe_error
from bayestwin.execution.progress import Progress, no_progress
from bayestwin.reference import Declined, Reference
from bayestwin.validation.case import Case, built
from bayestwin.validation.references.derived import by_derivation
from bayestwin.validation.references.other_engines import by_other_engines
from bayestwin.validation.settings import Settings

# Strongest first. A source is given the case with its model built, and may raise `Declined`.
SOURCES: dict[str, Callable[[Case, Settings], Reference]] = {
    "Derivation": by_derivation,
    "Unrelated engines": by_other_engines,
}


def with_reference(case: Case, settings: Settings, progress: Progress = no_progress) -> Case:
    """The case with the first reference that a source gives. Notes say why it is not exact."""
    ready, notes = replace(case, model=built(case.model)), list(case.notes)
    for name, source in SOURCES.items():
        try:
            # Only the derivation takes long before it returns.
            shown = partial(by_derivation, progress=progress) if source is by_derivation else source
            found = shown(ready, settings)
        except NoPosterior as reason:
            return replace(case, notes=(*notes, f"There is no reference, as {reason}."))
        except Declined as reason:
            notes.append(f"{name} declined: {reason}.")
        except Exception as error:
            # The next source may still serve, and the diagnostics need none.
            notes.append(f"{name} broke: {describe_error(error)}.")
        else:
            told = case.notes if found.marginals else tuple(notes)
            told += tuple(density_of(ready.model).sampler_notes)
            return replace(case, reference=found, notes=told)
    return replace(case, notes=(*notes, "No reference could be made. Give one as `reference`."))
