"""The page, from stand-in engines that draw exactly; and one lesson from the real ones."""

import json
import re
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import xarray as xr
from numpy.testing import assert_allclose
from scipy import stats
from typeset import compiled, needs_latex

import bayestwin as bt
from bayestwin import analytic, teaching, validate
from bayestwin.analytic.lectures.comparison import probability_errors
from bayestwin.engines.base import Engine, Runs
from bayestwin.execution.session import Session
from bayestwin.teaching import erratum, least_squares, xor
from bayestwin.teaching.sampling import LectureRun
from bayestwin.validation.plan import CasePlan
from bayestwin.validation.runner import run
from bayestwin.validation.settings import Settings
from bayestwin.validation.suites import SUITES, lectures

SPOILT = "decoding-3"


def stand_in(case):
    """The case without PyMC. One evidence is spoilt, for the page to show a failure."""
    exact = case.reference

    def draw(*, draws, chains, seed):
        if hasattr(exact, "sample"):
            return exact.sample(draws, chains=chains, seed=seed)
        # The averaged regression has marginals alone.
        rng = np.random.default_rng(seed)
        lam, *theta = (each.ppf(rng.random((chains, draws))) for each in exact.marginals.values())
        axes = "chain", "draw", "term"
        posterior = xr.Dataset({"lam": (axes[:2], lam), "theta": (axes, np.dstack(theta))})
        return xr.DataTree.from_dict({"posterior": posterior})

    def estimate(*, runs, seed):
        centre = exact.log_evidence + (case.name == SPOILT)
        return Runs(np.random.default_rng(seed).normal(centre, 0.01, runs))

    samples = case.sampler != ("none",) and case.name != "xor"
    sampler = Engine("nutpie", lambda *_: draw) if samples else "none"
    return replace(case, model=None, prediction=None), sampler, Engine("smc", lambda *_: estimate)


def sample_exactly(cases, folder, *_):
    plans = [CasePlan.of(*stand_in(case)) for case in cases.values()]
    settings = Settings(samples=500, tolerance=0.3)
    return LectureRun(cases, run(plans, settings, Session(out=folder)), folder)


def unreliable_evidence(twins, **options):
    models = [SimpleNamespace(log_evidence=-50.0, se=0.1, reliable=False) for _ in twins]
    return SimpleNamespace(models=models, reliable=False)


@pytest.fixture(scope="module")
def worked(tmp_path_factory):
    out = tmp_path_factory.mktemp("lectures")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(teaching, "sample", sample_exactly)
        patch.setattr(xor, "evidence", unreliable_evidence)
        patch.setattr(least_squares, "_find_map", lambda case: case.reference.mode)
        result = teaching.lectures(out=out, progress=False)
    lessons = {section.name: section.lesson for section in result.sections}
    return SimpleNamespace(result=result, lessons=lessons, out=out)


def column(lesson, at):
    return [row[at] for row in lesson.tables[0].rows]


def numbers(lesson, at):
    return np.array([float(cell.replace("−", "-")) for cell in column(lesson, at)])


def test_a_failure_or_a_doubt_reaches_its_section_and_the_page(worked):
    verdicts = {s.name: s.verdict for s in worked.result.sections if s.verdict != "pass"}
    assert verdicts == {"decoding": "fail", "xor": "inconclusive"}
    assert worked.result.verdict == "fail"
    assert "above the reference" in (worked.out / "lectures.html").read_text("utf-8")
    assert "✗ fail" in worked.result._repr_html_()


def test_every_section_has_mathematics_a_figure_and_a_comparison(worked):
    page = (worked.out / "lectures.html").read_text("utf-8")
    sections = page.split("<h3>")[1:]
    assert len(sections) == 15
    for section in sections:
        assert all(part in section for part in ("<math", "<img", "Log evidence, by SMC"))
    assert "not typeset" not in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)


def test_every_lecture_case_of_full_is_on_the_page(worked):
    names = {entry.name for entry in lectures.ENTRIES}
    assert names <= {entry.name for entry in SUITES["full"].entries}
    assert names <= {name for section in worked.result.sections for name in section.cases}


def test_no_plotted_number_is_missing(worked):
    saved = json.loads((worked.out / "lectures.json").read_text("utf-8"))
    assert "null" not in json.dumps(
        [
            panel["series"]
            for section in saved["sections"]
            for chart in section["lesson"]["charts"]
            for panel in chart["panels"]
        ]
    )


def test_the_lectures_own_results(worked):
    assert column(worked.lessons["betting"], -1)[::2] == ["no bet", "bet A", "bet B"]
    assert column(worked.lessons["betting"], -1)[1::2] == ["no bet", "bet A", "bet B"]
    assert column(worked.lessons["decoding"], 3) == ["9/12500", "2/243", "1/63", "1/135"]


def test_what_the_prose_claims_of_the_exact_answers(worked):
    lessons = worked.lessons
    assert_allclose(numbers(lessons["updating"], 3), numbers(lessons["updating"], 4), atol=2e-6)
    assert column(lessons["erratum"], -1) == ["pass", "fail"]
    assert column(lessons["type-two"], -1) == ["inside", "on a boundary"]
    assert numbers(lessons["least-squares"], 3)[2] < 1e-12
    assert numbers(lessons["xor"], 1)[numbers(lessons["xor"], 2).argmax()] == 4
    parameters, noise = (numbers(lessons["prediction"], at) for at in (2, 3))
    assert parameters[0] > noise[0]
    assert parameters[1] < noise[1]
    assert (numbers(lessons["full-posterior"], 2) > numbers(lessons["full-posterior"], 1)).all()


@pytest.mark.parametrize(("n", "d"), [(100, 10), (7, 1), (5, 8)])
def test_the_printed_evidence_is_low_by_the_stated_gap(n, d):
    rng = np.random.default_rng(n)
    X, y = rng.normal(size=(n, d)), rng.normal(size=n)
    right = stats.multivariate_t.logpdf(y, shape=0.9 / 1.2 * (np.eye(n) + X @ X.T / 0.1), df=2.4)
    printed = erratum.printed_log_evidence(analytic.LinearRegression(), X, y)
    assert_allclose(right - printed, d / 2 * np.log((n + 2.4) * np.pi / 2))


def test_errors_of_model_probabilities_against_simulation():
    centre, se = np.array([0.0, 1.0, -0.5]), np.array([0.01, 0.03, 0.02])
    weights = np.exp(np.random.default_rng(0).normal(centre, se, (100_000, 3)))
    simulated = (weights / weights.sum(axis=1, keepdims=True)).std(axis=0)
    found = probability_errors(analytic.model_probabilities(centre), se)
    assert_allclose(found, simulated, rtol=0.01)


def test_the_command_with_the_real_engines(command, monkeypatch):
    monkeypatch.setattr(teaching, "_TOPICS", {"Tipping": "least_squares"})
    ran = command("lectures --json --out here")
    assert ran.code == 0
    assert sorted(path.name for path in Path("here").iterdir()) == [
        "lectures.html",
        "lectures.json",
    ]
    answer = json.loads(ran.out)
    checks = answer["validation"]["cases"][0]["checks"]
    assert {check["engine"] for check in checks} == {None, "nutpie", "smc"}
    gap = answer["sections"][0]["lesson"]["tables"][0]["rows"][-1][-1]
    assert float(gap.replace("−", "-")) < 1e-3


def test_a_foreign_file_is_refused_before_anything_is_sampled(command):
    Path("lectures.html").write_text("mine")
    ran = command("lectures --out .")
    assert ran.code == 2
    assert "Tasks" not in ran.err


def test_the_twins_of_updated_posteriors_see_the_pooled_data():
    cases = ["updated-dice", "growing-gaussian"]
    assert validate(cases, sampler="none", evidence="none", progress=False).verdict == "pass"


@needs_latex
def test_the_stored_lectures_compile_with_every_formula_typeset(worked, tmp_path):
    source = bt.report(bt.load(worked.out), tmp_path, format="latex").read_text("utf-8")
    assert r"\begin{code}" not in source
    assert "[U+" not in compiled(tmp_path)
