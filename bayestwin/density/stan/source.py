"""What the text of a Stan program shows of its variables and its normalising constants."""

from __future__ import annotations

import json
import re
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from bayestwin.density.stan.executable import cmdstan_folder
from bayestwin.density.stan.sites import Site, hooked
from bayestwin.errors import InputError

_NAME = r"[A-Za-z]\w*"
_TRUNCATION_TERM = re.compile(r"_lc?cdf\b|\blog2\(\)|\blog\((?:2|2\.0*|0?\.5)\)")
# The distributions that have each pair of bounds by themselves.
_OWN_BOUNDS = {
    "lower=0": r".*chi_square|.*gamma|exponential|frechet|log(logistic|normal)|rayleigh|weibull",
    "lower=0,upper=1": r"beta(_proportion)?",
}
_BOUNDED_BY_ARGUMENTS = r"uniform|pareto.*|von_mises"


@dataclass(frozen=True)
class Source:
    """The `text` with its included files, and what Stan's compiler says of it."""

    text: str
    info: dict[str, Any]
    # As stanc formats it, without comments and strings.
    code: str
    cpp: str
    sites: tuple[Site, ...]

    @classmethod
    def read(cls, path: Path) -> Source:
        if not path.is_file():
            raise InputError(f"no such file: {path}")
        info = json.loads(_stanc(path, "info"))
        for block in ("parameters", "transformed parameters"):
            for name, declared in info[block].items():
                if declared["type"] not in ("real", "int"):
                    raise InputError(f"{path}: {name} is complex or a tuple; declare it as reals")
        whole = _stanc(path, "auto-format", "canonicalize=includes,strip-comments")
        # The user's own text keeps its line numbers for Stan's messages.
        text = whole if info["included_files"] else path.read_text("utf-8", errors="replace")
        return cls(text, info, re.sub(r'"[^"]*"', '""', whole), *hooked(_cpp(text)))

    @property
    def drops_constants(self) -> bool:
        return bool(re.search(r"~|_lup[dm]f\b", self.code))

    def why_no_evidence(self) -> str | None:
        """The usual ways in which a prior is left unnormalised. Others cannot be seen here."""
        if self.drops_constants:
            return (
                "the program uses ~ or _lupdf, which drop constants, so it has a posterior and no "
                "evidence; write each such statement as target += ..._lpdf(...)"
            )
        with_density = self._names_with_a_density()
        for name in self.info["parameters"]:
            bounds = self._bounds_of(name)
            if name not in with_density and bounds != "lower=0,upper=1":
                return f"{name} has no prior, so its flat one is improper or unnormalised; add one"
            for kind in re.findall(
                rf"({_NAME})_lpdf\(\s*{name}\s*(?:\[[^|]*\])?\s*[|)]", self.code
            ):
                own = f"{_OWN_BOUNDS.get(bounds, '')}|{_BOUNDED_BY_ARGUMENTS}"
                is_cut = bounds and not re.fullmatch(own, kind)
                if is_cut and not _TRUNCATION_TERM.search(self.code):
                    return (
                        f"the constraint on {name} ({bounds}) cuts its {kind} prior, and nothing "
                        f"normalises the rest; subtract its log probability, as by {kind}_lccdf"
                    )
        return None

    def _bounds_of(self, name: str) -> str:
        block = re.search(r"^parameters \{(.*?)^\}", self.code, re.M | re.S)
        declarations = block[1].split(";") if block else []
        declared = next(
            (d for d in declarations if re.search(rf"[\s,]{name}\s*(,[\w\s,]*)?$", d)), ""
        )
        found = re.search(
            r"<\s*((?:lower|upper)\b.*)>|\b(\w*ordered|sum_to_zero\w*)\b", declared, re.S
        )
        return re.sub(r"\s|(?<=\d)\.0*\b(?!\d)", "", found[1] or found[2]) if found else ""

    def _names_with_a_density(self) -> set[str]:
        """The names that a term of the target is about, and all that those are computed from."""
        code = self.code.partition("\ngenerated quantities {")[0]
        about = re.findall(r"_lp[dm]f\(([^|;]*)", code) + re.findall(r"_lp\(([^;]*)", code)
        about += [t for t in re.findall(r"target \+=([^;]*)", code) if not re.search("_lp[dm]f", t)]
        names = set(re.findall(_NAME, " ".join(about)))
        assignments = re.findall(rf"({_NAME})(?:\[[^=;]*\])? [-+*/.]*= ([^;]*)", code)
        for _ in assignments:
            for assigned, value in assignments:
                names |= set(re.findall(_NAME, value)) if assigned in names else set()
        return names


def _cpp(text: str) -> str:
    """It names no folder, so that the same program is compiled once wherever it lies."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "model.stan").write_text(text, encoding="utf-8")
        command = [str(cmdstan_folder() / "bin" / "stanc"), "model.stan"]
        subprocess.run(command, cwd=folder, capture_output=True, check=True)
        return Path(folder, "model.hpp").read_text(encoding="utf-8", errors="replace")


def _stanc(path: Path, *options: str) -> str:
    stanc = cmdstan_folder() / "bin" / "stanc"
    options = (*options, f"include-paths={path.resolve().parent}")
    command = [str(stanc), *(f"--{option}" for option in options), str(path.resolve())]
    run = subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")
    if run.returncode:
        # Between its first and last lines, stanc shows the program.
        lines = [
            line for line in run.stderr.splitlines() if not re.match(r"\s*(-+|\d+:.*|\^|)$", line)
        ]
        raise InputError(" ".join(" ".join(lines).split()))
    return run.stdout
