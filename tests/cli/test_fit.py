import json
from pathlib import Path
from xml.etree import ElementTree

import pytest
import typer
from typer.testing import CliRunner

from bayestwin import examples
from bayestwin.cli.fit import fit
from bayestwin.cli.table_options import with_table_options


def invoke(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


@pytest.fixture
def throws(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "t.csv").write_text("face\nred\n/b\n:smile:\nNA\nred\n\x1b[2J\n")
    return ["dice", "--data", "t.csv", "--drop-missing"]


def test_json_alone_goes_to_standard_output(throws, tmp_path):
    result = invoke(fit, *throws, "--json", "--alpha", "2")
    answer = json.loads(result.stdout)
    assert answer["n"] == 5
    assert answer["posterior"]["pi[red]"]["mean"] == pytest.approx(4 / 13)
    assert "dropped 1 of 6 rows" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["t.csv"]


def test_out_holds_the_same_json(throws, tmp_path):
    result = invoke(fit, *throws, "--json", "--out", "a/b")
    assert (tmp_path / "a/b/fit.json").read_text() == result.stdout


def test_out_replaces_only_what_fit_wrote(throws, command):
    line = " ".join(["fit", *throws, "--out", "."])
    assert [command(line).code for _ in range(2)] == [0, 0]
    Path("fit.json").write_text("{}")
    assert "was not written by bayestwin" in command(line).err
    assert Path("fit.json").read_text() == "{}"


def test_labels_stay_text(throws):
    output = invoke(fit, *throws).stdout
    for label in ("pi[red]", "pi[/b]", "pi[:smile:]", r"pi[\x1b[2J]"):
        assert label in output


def test_a_command_gets_only_the_options_that_were_given():
    received = []

    @with_table_options
    def command(seed: int = 0, *, table_options):
        received.append((seed, table_options))

    invoke(command)
    invoke(command, "--seed", "3", "--g", "0", "--alpha", "1", "--alpha", "2", "--header-row", "4")
    assert received == [(0, {}), (3, {"g": 0, "alpha": ["1", "2"], "header_row": 4})]


def test_ttest_writes_its_plot(tmp_path):
    examples.sleep().to_csv(path := tmp_path / "sleep.csv")
    result = invoke(fit, "ttest", "--data", path, "--pair", "drug2", "drug1", "--out", tmp_path)
    assert "log BF10" in result.stdout
    assert json.loads((tmp_path / "fit.json").read_text())["p_h1"] > 0.9
    assert "P(H1 | data)" in "".join(
        ElementTree.parse(tmp_path / "sensitivity.svg").getroot().itertext()
    )


def test_models_and_predictions(tmp_path):
    examples.stack_loss().to_csv(path := tmp_path / "plant.csv")
    options = ["--formula", "loss ~ air", "--formula", "loss ~ acid", "--predict", path]
    result = invoke(fit, "regression", "--data", path, *options, "--out", tmp_path)
    answer = json.loads((tmp_path / "fit.json").read_text())
    assert [model["name"] for model in answer["models"]] == ["loss ~ air", "loss ~ acid"]
    assert [each["row"] for each in answer["predictions"]] == list(range(2, 23))
    assert "averaged over the models" in result.stdout
    assert "warning: loss ~ air: the prior" in result.stderr
