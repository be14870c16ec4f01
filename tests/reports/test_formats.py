"""Every kind of stored result, in every format."""

import html
from pathlib import Path

import pandas as pd
import pymc as pm
import pytest
import sample_records as sample
from markdown_it import MarkdownIt
from typeset import compiled, needs_latex

import bayestwin as bt
from bayestwin.reports import document as parts
from bayestwin.reports.files import document_of
from bayestwin.reports.formats import render
from bayestwin.reports.formats.tex import escape, is_mathematics
from bayestwin.results.calibration import Calibration, Detection, Rate
from bayestwin.results.charts import Chart, Panel, Series, TextTable
from bayestwin.results.evidence import EvidenceResult, ModelEvidence
from bayestwin.results.folder import save
from bayestwin.results.kinds import KINDS
from bayestwin.results.storage import to_json

STORED = Path(__file__).parents[1] / "results" / "format-1"
NAMES = ["a_b%", r"\input{x}", "<b>", "[1]*", "$x^2$&#~", "a--b|c", "1.", "-", "`t`", "w" * 150]
MARKDOWN = MarkdownIt("commonmark").enable("table")


def evidence():
    model = ModelEvidence(
        name="a.py",
        log_evidence=-3.25,
        se=0.01,
        reliable=False,
        warnings=("The runs disagree.",),
        notes=(),
        parameters=1,
        particles=100,
        runs=(-3.24, -3.26),
        pareto_k=None,
        bridge=None,
    )
    return EvidenceResult(reliable=False, models=(model,), notes=(), seed=0)


def calibration():
    rate = Rate(count=7, trials=10, rate=0.7, lower=0.35, upper=0.93)
    return Calibration(
        cases=("a",),
        stage_level=0.01,
        false_alarms=(),
        detection=(Detection(case="a", fault="shift", size=0.1, failed=rate, passed=rate),),
        settings=sample.result().settings,
        versions={},
    )


def schools(sd=5):
    with pm.Model() as model:
        theta = pm.Normal("theta", 0, pm.HalfNormal("tau", sd), shape=3)
        pm.Normal("y", theta, 10, observed=[28, 8, -3])
    return model


TABLE = pd.DataFrame({"x": [0.5, 1.0, 2.5, 3.0, 4.5], "y": [1.1, 1.9, 5.2, 5.8, 9.4]})
# Each kind, with words that its report must hold.
RESULTS = {
    "validate": (lambda: bt.load(STORED / "validate"), "sleep-gaussian"),
    "sbc": (lambda: bt.load(STORED / "sbc"), "Talts"),
    "fit": (lambda: bt.fit("gaussian", TABLE, column="y"), "lam"),
    "ttest": (lambda: bt.fit("ttest", TABLE, column="y"), "BF10"),
    "models": (lambda: bt.fit("regression", TABLE, formula=["y ~ x", "y ~ 1"]), "probable"),
    "evidence": (evidence, "disagree"),
    "derive": (lambda: bt.derive(schools).result, "quadratic"),
    "same": (lambda: bt.same(schools(), schools(6)), "tau"),
    "calibrate": (calibration, "7/10"),
    "diff": (lambda: bt.diff(sample.result(), sample.mixed_result()), "regression"),
}


@needs_latex
@pytest.mark.parametrize("kind", RESULTS)
def test_each_kind_is_recognised_and_reported(command, kind):
    make, words = RESULTS[kind]
    Path("any name.json").write_text(to_json(result := make()), encoding="utf-8")
    for format in ("html", "markdown", "latex"):
        ran = command(f"report 'any name.json' --format {format} --out out")
        assert ran.code == 0, ran.err
    assert bt.load("out") == result
    assert Path("out/report.html").read_text("utf-8").startswith("<!doctype html>")
    assert words in Path("out/report.md").read_text("utf-8")
    assert words in compiled(Path("out"))
    # A formula that cannot be typeset is set as code too, so only the command may be.
    commands = bool(getattr(result, "command", None))
    assert Path("out/report.tex").read_text("utf-8").count(r"\begin{code}") == commands


def test_each_kind_has_a_document():
    for kind in KINDS:
        module = __import__(f"bayestwin.reports.{kind.type._report}", fromlist=["document"])
        assert callable(module.document)


def awkward(name):
    series = Series(style="line", x=(0, 1), y=(0, 1), label=name)
    panel = Panel(title=name, x_label=name, y_label=name, series=(series,))
    return [
        name,
        parts.Items([parts.Item(name), parts.Item(name, "fail", lead=name)]),
        parts.Facts([(name, name)]),
        parts.DocumentSection(name, [parts.Code(name), parts.Note(name)]),
        TextTable(caption=name, header=(name, name), rows=((name, name),) * 2),
        *[Chart(name=name, caption=name, panels=(panel,))] * (name in NAMES[:3]),
    ]


# The number of times that `awkward` writes its name outside a chart.
TIMES = 16
AWKWARD = parts.Document(NAMES[1], NAMES[2], [block for name in NAMES for block in awkward(name)])


@needs_latex
def test_names_stay_text_in_latex(tmp_path):
    save(tmp_path, render(AWKWARD, "latex"))
    (tmp_path / "x.tex").write_text("SECRET")
    text = compiled(tmp_path)
    assert "SECRET" not in text
    for name in NAMES[:-1]:
        assert text.count(name) >= TIMES, name
    assert text.count("w") >= 150 * TIMES


@pytest.mark.parametrize("format", ["html", "markdown"])
def test_names_stay_text_in_html_and_markdown(format):
    main = next(iter(render(AWKWARD, format).values()))
    page = MARKDOWN.render(main) if format == "markdown" else main.partition("<main>")[2]
    assert not [tag for tag in ("<b>", "<em>", "<ol", "<hr") if tag in page]
    for name in NAMES:
        assert html.unescape(page).count(name) >= TIMES, name


@needs_latex
def test_no_character_stops_latex(tmp_path):
    signs = "".join(map(chr, [*range(1, 0x250), *range(0x391, 0x3CA), *range(0x2000, 0x2090)]))
    words = " ".join(signs[at : at + 8] for at in range(0, len(signs), 8))
    save(tmp_path, render(parts.Document("Müller", "σ² ≤ 1 年", [words]), "latex"))
    text = compiled(tmp_path)
    assert "Müller" in text
    assert "σ2≤1[U+5E74]" in text


@pytest.mark.parametrize(
    "line",
    [r"\input{x}", r"^^5cinput{x}", "a}{", "a % b", "$a$", r"\begin{document}", r"a \\ b", "é"],
)
def test_a_formula_that_is_more_than_mathematics_is_shown_as_its_source(line):
    document = parts.Document("", "", [parts.Equations([line])])
    assert r"\begin{code}" in render(document, "latex")["report.tex"]


def test_a_hyphenated_word_of_prose_breaks_only_at_its_hyphen():
    assert escape("Pareto-smoothed") == "Pareto-smoothed"


def test_the_formulas_of_our_own_cases_are_typeset():
    lines = [line for case in bt.load(STORED / "validate").cases for line in case.math]
    lines.append(r"\Sigma = \begin{pmatrix} 1 & 0 \\ 0 & 1 \end{pmatrix}")
    assert len(lines) > 1
    assert all(map(is_mathematics, lines))


@needs_latex
def test_hundreds_of_parameters_show_the_worst_first_and_lose_none(tmp_path):
    many = [sample.parameter(f"a[{i}]", mean_error=i / 1e4, plots=False) for i in range(300)]
    result = sample.result(sample.case(checks=[sample.posterior(parameters=tuple(many))]))
    shown, folded = render(document_of(result), "markdown")["report.md"].split("<details>")
    assert shown.count(r"| a\[") == parts.FIRST_ROWS
    assert r"a\[299\]" in shown
    assert r"a\[0\]" in folded
    text = compiled(bt.report(result, tmp_path, format="latex").parent)
    assert text.index("a[299]") < text.index("Methods") < text.index("a[0]")
    assert all(each.name in text for each in many)


def test_a_second_report_replaces_ours_and_spares_the_users(tmp_path):
    for _ in range(2):
        bt.report(sample.result(), tmp_path, format="latex")
    assert next((tmp_path / "figures").iterdir()).read_bytes().startswith(b"%PDF")
    (tmp_path / "report.bib").write_text("@book{mine}")
    with pytest.raises(bt.InputError, match=r"report\.bib was not written by bayestwin"):
        bt.report(sample.result(), tmp_path, format="latex")


def test_an_unknown_format_or_result_is_refused(tmp_path):
    with pytest.raises(bt.InputError, match="latex"):
        bt.report(sample.result(), tmp_path, format="tex")
    with pytest.raises(bt.InputError, match="a dict has no report"):
        bt.report({}, tmp_path)
