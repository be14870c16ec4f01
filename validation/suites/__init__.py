"""The built-in cases, and the suites that hold them."""

from bayestwin.validation.suites.catalogue import CASES, SUITES, case_named, suite_named

__all__ = ["CASES", "SUITES", "case_named", "suite_named"]
