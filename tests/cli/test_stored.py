"""`diff` and `report`, which work on stored results alone."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import sample_records as sample

from bayestwin.cli import main
from bayestwin.results.storage import to_json

STORED = Path(__file__).parents[1] / "results" / "format-1" / "validate"
GOOD = sample.result(sample.case("a", [sample.identity()]))
BAD = sample.result(sample.case("a", [sample.identity(verdict="fail")]))


@pytest.fixture
def bayestwin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("good.json").write_text(to_json(GOOD), encoding="utf-8")
    Path("bad.json").write_text(to_json(BAD), encoding="utf-8")

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bayestwin", *arguments])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_diff_exits_1_on_a_regression_only(bayestwin):
    assert bayestwin("diff", "bad.json", "bad.json")[0] == 0
    assert bayestwin("diff", "bad.json", "good.json")[0] == 0
    code, out, _ = bayestwin("diff", "good.json", "bad.json", "--json")
    assert code == 1
    (change,) = json.loads(out)["changes"]
    assert (change["case"], change["check"], change["regression"]) == ("a", "identity", True)


@pytest.mark.parametrize("command", [("diff", "good.json"), ("report",)])
def test_a_newer_file_exits_2_with_the_cause(bayestwin, command):
    Path("newer.json").write_text('{"format_version": 99}')
    code, out, err = bayestwin(*command, "newer.json")
    assert (code, out, len(err.splitlines())) == (2, "", 1)
    assert "newer.json has format version 99" in err
    assert not Path("bayestwin-report").exists()


def test_report_keeps_keys_that_it_does_not_know(bayestwin):
    document = json.loads(to_json(BAD))
    document["later"] = document["cases"][0]["checks"][0]["later"] = [1, 2]
    Path("results.json").write_text(json.dumps(document))
    for out in (".", "elsewhere"):
        code, printed, _ = bayestwin("report", "results.json", "--out", out, "--json")
        assert code == 0
        assert json.loads(printed) == json.loads(Path(out, "results.json").read_text()) == document
        assert "✗ fail" in Path(out, "summary.md").read_text(encoding="utf-8")


def test_report_spares_the_users_files_and_tells_of_missing_draws(bayestwin):
    result = sample.result(sample.case("a", [sample.identity(draws_file="draws/a.nc")]))
    Path("results.json").write_text(to_json(result), encoding="utf-8")
    code, _, err = bayestwin("report", "results.json", "--out", "out")
    assert code == 0
    assert "1 of the draws' files are not beside" in err
    for folder in ("draws", "out/draws"):
        Path(folder).mkdir()
        Path(folder, "a.nc").write_text(folder)
    assert bayestwin("report", "results.json", "--out", "out")[0] == 2
    assert Path("out/draws/a.nc").read_text() == "out/draws"


def test_both_work_on_the_stored_sample_without_pymc(tmp_path):
    shutil.copytree(STORED, tmp_path / "old")
    script = """
import sys
sys.modules.update(pymc=None, pytensor=None, nutpie=None)
from bayestwin.cli import app
assert not app(["report", "old", "--out", "new"], standalone_mode=False)
assert not app(["diff", "old", "new"], standalone_mode=False)
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    for file in filter(Path.is_file, STORED.rglob("*")):
        assert (tmp_path / "new" / file.relative_to(STORED)).read_bytes() == file.read_bytes()
    assert "sleep-gaussian" in (tmp_path / "new" / "report.html").read_text(encoding="utf-8")
