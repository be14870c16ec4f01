"""Store a sample of the current format: python tests/results/make_sample.py

Once a release has written that format, its sample must stay as it is: it stands for users' files.
"""

import shutil
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from bayestwin.results.records import FORMAT_VERSION

SAMPLE = Path(__file__).with_name(f"format-{FORMAT_VERSION}")
RUNS = {
    "validate": "--evidence pymc-imh --tolerance 0.3 --samples 500 --particles 200 --runs 4",
    "sbc": "--fits 200 --tolerance 0.5 --samples 200",
}

if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        for name, options in RUNS.items():
            arguments = [name, "sleep-gaussian", *options.split(), "--jobs", "1", "--out", name]
            program = Path(sys.executable).with_name("bayestwin")
            subprocess.run([program, *arguments], cwd=scratch, check=True)
        if SAMPLE.exists():
            shutil.rmtree(SAMPLE)
        rendered = shutil.ignore_patterns(".*", "*.html", "*.md", "*.xml")
        shutil.copytree(scratch, SAMPLE, ignore=rendered)
