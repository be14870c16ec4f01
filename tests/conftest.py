import os
import shlex
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=20, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference_data():
    folder = os.environ.get("BAYESTWIN_REFERENCE_DATA")
    if not folder:
        pytest.skip("BAYESTWIN_REFERENCE_DATA does not name the folder of reference data")
    return Path(folder)


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs the command line in an empty folder, for its `code`, `out` and `err`."""
    from bayestwin.cli import main

    monkeypatch.chdir(tmp_path)
    # One core, so that no worker has to import PyMC again unless a test asks for one.
    monkeypatch.setenv("LOKY_MAX_CPU_COUNT", "1")

    def run(line):
        monkeypatch.setattr(sys, "argv", ["bayestwin", *shlex.split(line)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run
