import json
from pathlib import Path

import arviz as az
import pandas as pd
import pytest
from planted import EXACT, Y, exact_draws, shrunk

KIND = "validate gaussian --data t.csv --column y --g 2.2 --h 0.6 --gamma 0.3"
MODEL = f"""
import pymc as pm

with pm.Model() as model:
    lam = pm.Gamma("lam", 2.2, RATE)
    mu = pm.Normal("mu", 0.0, tau=0.3 * lam)
    pm.Normal("y", mu, tau=lam, observed={Y.tolist()})
"""


@pytest.fixture(autouse=True)
def table(tmp_path):
    pd.DataFrame({"y": Y}).to_csv(tmp_path / "t.csv", index=False)


def plain_table(draws):
    rows = pd.MultiIndex.from_product(map(range, draws["mu"].shape), names=["chain", "draw"])
    return pd.DataFrame({name: x.ravel() for name, x in draws.items()}, index=rows)


def checks_in(text):
    (case,) = json.loads(text)["cases"]
    return {check["kind"]: check for check in case["checks"]}


def test_a_users_table_passes_and_leaves_its_reports_and_draws(command):
    ran = command(f"{KIND} --json --jobs 1")
    assert ran.code == 0
    found = checks_in(ran.out)
    assert set(found) == {"identity", "diagnostics", "posterior", "predictive", "evidence"}
    assert found["evidence"]["reference"] == pytest.approx(EXACT.log_evidence)
    out = Path("bayestwin-report")
    assert (out / "results.json").read_text() == ran.out
    assert all((out / name).stat().st_size for name in ("report.html", "summary.md", "junit.xml"))
    draws = az.from_netcdf(out / found["diagnostics"]["draws_file"])
    assert az.summary(draws, round_to="none").loc["mu", "mean"] == pytest.approx(1.534, abs=0.02)
    assert "[3/3]" in ran.err


@pytest.mark.parametrize(("rate", "code"), [("0.6", 0), ("1 / 0.6", 1)])
def test_a_rate_taken_as_a_scale_exits_1_and_says_by_how_much(command, rate, code):
    Path("m.py").write_text(MODEL.replace("RATE", rate))
    ran = command(f"{KIND} --model m.py --sampler none --evidence none --jobs 1")
    assert ran.code == code
    assert ("the gap in log density varies from" in ran.out) == bool(code)


@pytest.mark.parametrize(("factor", "draws", "code"), [(1, 5000, 0), (0.9, 5000, 1), (1, 10, 3)])
def test_supplied_draws_set_the_exit_code(command, factor, draws, code):
    plain_table(shrunk(exact_draws(draws=draws), factor)).to_csv("d.csv")
    assert command(f"{KIND} --draws d.csv --jobs 1").code == code


def test_the_three_formats_of_draws_give_one_result(command):
    draws = exact_draws()
    draws["sigma"] = draws.pop("lam") ** -0.5
    plain_table(draws).to_csv("d.csv")
    az.from_dict({"posterior": draws}).to_netcdf("d.nc")
    for chain, rows in plain_table(draws).groupby("chain"):
        text = rows.assign(lp__=0.0)[["lp__", "mu", "sigma"]].to_csv(index=False)
        Path(f"c{chain}.csv").write_text(f"# model = m\n# num_samples = 5000\n{text}# Elapsed\n")
    bounds = []
    for files in ("d.csv", "d.nc", "c0.csv c1.csv c2.csv c3.csv"):
        ran = command(f"{KIND} --draws {files} --map 'lam=1/sigma**2' --json --jobs 1")
        assert ran.code == 0
        bounds.append(checks_in(ran.out)["posterior"]["scale_bound"])
    assert bounds == pytest.approx([bounds[0]] * 3)


@pytest.mark.parametrize(("error", "code"), [(0.01, 0), (-2.0, 1)])
def test_another_tools_evidence_sets_the_exit_code(command, error, code):
    ran = command(f"{KIND} --log-evidence {EXACT.log_evidence + error} 0.02 --jobs 1")
    assert ran.code == code


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("validate gaussian --data none.csv", "none.csv"),
        ("validate gaussian --data t.csv --column yy", "did you mean 'y'"),
        ("validate gaussian --data t.csv --h -1", "h must be"),
        ("validate gaussian", "needs --data"),
        ("validate wolf-dise", "did you mean 'wolf-dice'"),
        ("validate none.py", "no such file"),
        ("validate raises.py", "line 2, `1 / 0`"),
        ("validate --sampler nutpy", "did you mean 'nutpie'"),
        ("validate --tolerance 0", "--tolerance"),
        ("validate --samples 99999999", "limited to"),
        ("validate --out t.csv/below", "not a folder"),
        (f"{KIND} --draws nan.csv", "mu"),
        (f"{KIND} --draws renamed.csv", "nothing matches the reference's 'lam'"),
        (f"{KIND} --log-evidence -3 nan", "--log-evidence"),
    ],
)
def test_bad_input_exits_2_with_one_line(command, line, cause):
    Path("raises.py").write_text("import math\n1 / 0\n")
    draws = plain_table(exact_draws(draws=20))
    draws.rename(columns={"lam": "tau"}).to_csv("renamed.csv")
    draws.iloc[7, list(draws).index("mu")] = float("nan")
    draws.to_csv("nan.csv", na_rep="NaN")
    ran = command(line)
    assert (ran.code, ran.out, len(ran.err.splitlines())) == (2, "", 1)
    assert cause in ran.err
    assert not Path("bayestwin-report").exists()


def test_list_names_suites_cases_and_engines(command):
    listed = json.loads(command("list --json").out)
    assert {"quick", "full"} <= {suite["name"] for suite in listed["suites"]}
    assert {"nutpie", "pymc-imh"} <= {engine["name"] for engine in listed["engines"]}
    assert "wolf-dice" in command("list").out
