"""The steps of the workflow that users copy, run as a GitHub runner runs them."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import yaml

WORKFLOW = yaml.safe_load((Path(__file__).parents[1] / "examples/ci/bayestwin.yml").read_bytes())
STEPS = {step.get("name"): step for step in WORKFLOW["jobs"]["validate"]["steps"]}
SUITE = """
import os
from types import SimpleNamespace
import bayestwin as bt

bias = float(os.environ["BIAS"])
engine = lambda model, seed: bias + seed % 100 / 1e4
cases = [bt.Case("mine", None, SimpleNamespace(log_evidence=0.0), evidence=[engine])]
"""


def test_a_broken_engine_turns_the_steps_red_and_the_summary_says_why(tmp_path):
    def run(name, bias=0):
        env = os.environ | WORKFLOW["env"] | {"TARGET": "suite.py", "BIAS": str(bias)}
        env["GITHUB_STEP_SUMMARY"] = "summary"
        env["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), env["PATH"]])
        assert WORKFLOW["defaults"]["run"]["shell"] == "bash"
        shell = ["bash", "-eo", "pipefail", "-c", STEPS[name]["run"]]
        return subprocess.run(shell, cwd=tmp_path, env=env).returncode

    (tmp_path / "suite.py").write_text(SUITE)
    kept = tmp_path / STEPS["Keep the report"]["with"]["path"]
    assert run("Validate") == 0
    shutil.copy(kept / "results.json", tmp_path / WORKFLOW["env"]["BASELINE"])

    names = ("Validate", "Write the job summary", "Compare with the baseline")
    assert [run(name, bias=2) for name in names] == [1, 0, 1]
    summary = (tmp_path / "summary").read_text(encoding="utf-8")
    assert "✗ fail" in summary
    assert "pass → fail" in summary
    junit = tmp_path / STEPS["Annotate from JUnit"]["with"]["report_paths"]
    assert "<failure" in junit.read_text(encoding="utf-8")
