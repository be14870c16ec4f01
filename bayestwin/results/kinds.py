"""The kinds of result that are stored, and how a file of each is recognised."""

from collections.abc import Mapping
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import Any


@dataclass(frozen=True)
class Kind:
    """`record` names a class of this package as "module:Class". Its JSON has all the `keys`."""

    record: str
    file: str
    keys: tuple[str, ...]

    @property
    def type(self) -> Any:
        return resolve_name(f"bayestwin.results.{self.record}")


# A file is of the first kind whose keys it has, so a kind comes before any that it extends.
KINDS = (
    Kind("audit:AuditResult", "audit.json", ("findings", "models")),
    Kind("lectures:Lectures", "lectures.json", ("sections", "validation")),
    Kind("sameness:Sameness", "same.json", ("relation", "variables")),
    Kind("changes:Diff", "diff.json", ("regression", "changes")),
    Kind("calibration:Calibration", "calibration.json", ("false_alarms", "detection")),
    Kind("evidence:EvidenceResult", "evidence.json", ("reliable", "models")),
    Kind("twin:StoredTwin", "twin.json", ("kind", "posterior", "tables")),
    Kind("derivation:DerivationResult", "derivation.json", ("kind", "posterior", "steps")),
    Kind("derivation:NoDerivation", "derivation.json", ("kind", "reason")),
    Kind("comparison:Comparison", "compare.json", ("engines", "reference")),
    Kind("fit:FitComparison", "fit.json", ("kind", "models")),
    Kind("fit:TTestResult", "fit.json", ("kind", "posterior", "log_bf10")),
    Kind("fit:FitResult", "fit.json", ("kind", "posterior")),
    Kind("records:Result", "results.json", ("verdict",)),
)


def kind_of_json(content: Mapping[str, Any]) -> Kind | None:
    return next((kind for kind in KINDS if all(key in content for key in kind.keys)), None)


def kind_of_record(record: object) -> Kind | None:
    return next((kind for kind in KINDS if isinstance(record, kind.type)), None)
