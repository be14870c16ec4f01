"""The twin of a model, derived from the structure of its density."""

from bayestwin.derivation.deriving import Derivation, derive
from bayestwin.derivation.solution import Precision

__all__ = ["Derivation", "Precision", "derive"]
