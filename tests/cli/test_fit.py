import json

import pytest
import typer
from typer.testing import CliRunner

from bayestwin.cli.fit import fit
from bayestwin.cli.table_options import with_table_options


def invoke(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    return CliRunner().invoke(app, list(arguments), catch_exceptions=False)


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
