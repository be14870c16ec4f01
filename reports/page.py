"""Rendering of templates. A page extends `base.html` and imports `parts.html`."""

from functools import cache
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from bayestwin.reports import text, wording
from bayestwin.reports.mathml import to_mathml


def render_page(template: str, /, **context: object) -> str:
    """Fill a template of `reports/templates`. Every value is escaped."""
    return text.printable(_environment().get_template(template).render(context))


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).with_name("templates")),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters.update(
        mathml=to_mathml,
        number=text.number,
        amount=text.amount,
        resolved=text.resolved,
        with_error=text.with_error,
        marked=wording.marked,
        status=wording.status,
        label=wording.label,
        remarks=wording.remarks,
        explanation=wording.explanation,
        measurements=wording.measurements,
    )
    return environment
