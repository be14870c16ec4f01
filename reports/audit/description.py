"""The first section: the model as its author wrote it, its data and its twin."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from math import prod

from bayestwin.reports.audit import diagram
from bayestwin.reports.audit.figures import datum
from bayestwin.reports.derivation import derivation_blocks
from bayestwin.reports.document import Block, Code, DocumentSection, Drawing, Facts, Note
from bayestwin.reports.numbers import supported
from bayestwin.reports.text import MISSING, number, shorten
from bayestwin.results.audit import DataSummary, Description, ModelAudit, Variable
from bayestwin.results.charts import TextTable
from bayestwin.words import count

DATA = "The data's"
_MOST_SOURCE_LINES, _MOST_LEVELS = 150, 6
_RELATIONS = {"parameter": "∼", "observed": "∼", "deterministic": "=", "potential": "adds"}
# The likelihood comes first, as in a paper.
_ORDER = ("observed", "potential", "deterministic", "parameter")
_DECIMAL = re.compile(r"(?<![\w.])\d+\.\d+(?![\d.])")
# What a definition may hold, and what the reader is then told.
_KEY = {
    r"\bd[₀-₉]": "d₁, d₂, … are arrays that have no name in the code.",
    r" @ ": "@ is the matrix product.",
    r"\bK\(": "K(…) is a covariance matrix, which the code defines.",
    r"\bf\(": "f(…) stands for a formula that is not written out.",
}


def table(caption: str, header: Sequence[str], rows: Iterable[Sequence[str]]) -> TextTable:
    return TextTable(caption=caption, header=tuple(header), rows=tuple(map(tuple, rows)))


def for_a_reader(text: str) -> str:
    """Without the sentences on choosing variables. Those left out are named with the estimates."""
    sentences = re.split(r"(?<=\.) ", text)
    return " ".join(
        s for s in sentences if not ("`var_names`" in s or s.startswith("Not judged, as"))
    )


def blocks(audit: ModelAudit) -> Iterator[Block]:
    if description := audit.description:
        yield Facts([(key, text.replace("~", "∼")) for key, text in description.statement.items()])
        yield from _equations(description)
        variables = description.variables
        if len(variables) > diagram.MOST_VARIABLES:
            yield Note(f"There is no diagram, as the model has {len(variables):,} variables.")
        elif any(v.parents for v in variables):
            yield Drawing("variables", diagram.CAPTION, partial(diagram.draw, variables))
        yield from _data(description.data)
        yield DocumentSection("The code", list(_source(description.source)))
    if audit.derivation:
        # Bambi's priors stand in the table above.
        told = (note for note in audit.derivation.notes if not note.startswith("Bambi chose"))
        notes = [Note(for_a_reader(note)) for note in told]
        what = "The twin is the model's posterior, computed without MCMC in these steps."
        yield DocumentSection("The twin", [what, *derivation_blocks(audit.derivation), *notes])
    elif not audit.is_point:
        yield Note(f"No twin was derived. {audit.not_made['derivation']}")


def _equations(description: Description) -> Iterator[Block]:
    variables = [v for role in _ORDER for v in description.variables if v.role == role]
    if not any(v.definition for v in variables):
        rows = ((v.name, v.role, _size(v.shape, v.dims)) for v in variables)
        yield table("The model's variables", ("Variable", "Role", "Size"), rows)
        return
    yield table(
        "The model and its priors",
        ("Variable", "Definition", "Role", "Size"),
        ((_element(v), _definition(v), v.role, _size(v.shape, v.dims)) for v in variables),
    )
    text = " ".join(v.definition for v in variables)
    key = [meaning for pattern, meaning in _KEY.items() if re.search(pattern, text)]
    if description.statement:
        key.insert(0, "In a predictor, each term stands for its columns times its coefficients.")
    yield Note.general(" ".join(key))


def _element(variable: Variable) -> str:
    return variable.name + f"[{', '.join(variable.index)}]" * bool(
        variable.index and prod(variable.shape) > 1
    )


def _definition(variable: Variable) -> str:
    if not variable.definition:
        return MISSING
    return f"{_RELATIONS[variable.role]} {_DECIMAL.sub(_rounded, variable.definition)}"


def _rounded(found: re.Match[str]) -> str:
    """A constant of five digits or fewer was probably typed, and a longer one computed."""
    whole, _, decimals = found[0].partition(".")
    if len((whole + decimals).lstrip("0")) <= 5 or decimals.startswith("9999"):
        return found[0]
    return number(float(found[0]), f".{max(3, len(whole) + 1)}g")


def _size(shape: Sequence[int], dims: Sequence[str] = ()) -> str:
    named = [dim for dim in dims if dim and not dim.startswith("__") and not dim.endswith("_dim")]
    size = " × ".join(f"{length:,}" for length in shape) or "1"
    return size + f" ({', '.join(named)})" * bool(named)


def _data(data: Sequence[DataSummary]) -> Iterator[Block]:
    def name(each: DataSummary) -> str:
        return each.name + " (observed)" * each.observed

    yield table(
        f"{DATA} numbers",
        ("Column", "Size", "Distinct", "Mean", "Sd", "Minimum", "Maximum"),
        (
            (
                *(name(d), _size(d.shape), f"{d.distinct:,}"),
                *(MISSING if x is None else supported(x, None, d.sd) for x in (d.mean, d.sd)),
                *(datum(x, d.sd) for x in (d.minimum, d.maximum)),
            )
            for d in data
            if not d.levels
        ),
    )
    yield table(
        f"{DATA} categories and groups",
        ("Column", "Size", "Levels", "Rows at each level"),
        ((name(d), _size(d.shape), f"{d.distinct:,}", _levels(d)) for d in data if d.levels),
    )


def _levels(summary: DataSummary) -> str:
    if len(summary.levels) <= _MOST_LEVELS:
        return "; ".join(f"{shorten(level, 24)}: {n:,}" for level, n in summary.levels.items())
    fewest, most = min(summary.levels.values()), max(summary.levels.values())
    return f"all have {most:,}" if fewest == most else f"from {fewest:,} to {most:,}"


def _source(source: str) -> Iterator[Block]:
    lines = source.strip().splitlines()
    yield Code(
        "\n".join(line[:300] + "…" * (len(line) > 300) for line in lines[:_MOST_SOURCE_LINES])
    )
    if len(lines) > _MOST_SOURCE_LINES:
        yield Note(f"The JSON has the other {count(len(lines) - _MOST_SOURCE_LINES, 'line')}.")
