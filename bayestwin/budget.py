"""How the assertions of a test run share one false-alarm budget.

The pytest plugin loads this into every test run, so it imports the standard library alone.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

# The promised chance that right engines fail a run. A daily CI job then fails once in 27 years.
FALSE_ALARM = 1e-4


@dataclass(kw_only=True)
class Account:
    """One test's part of the budget, and what its assertions need to know of the run.

    `false_alarm` is None while pytest runs no test, and so has no part to give.
    """

    false_alarm: float | None
    seed: int = 0
    command: str | None = None
    out: Path | None = None
    update: bool = False
    assertions: int = 0

    def spend(self) -> float:
        """The k-th assertion gets 1/(k(k+1)) of the part, and these shares sum to 1."""
        if self.false_alarm is None:
            raise RuntimeError("under pytest, bayestwin's assertions belong in a test or a fixture")
        self.assertions += 1
        return self.false_alarm / (self.assertions * (self.assertions + 1))


# Without pytest, the whole process is one test.
_accounts = [Account(false_alarm=FALSE_ALARM)]


def current_account() -> Account:
    return _accounts[-1]


@contextmanager
def charged_to(account: Account) -> Iterator[None]:
    _accounts.append(account)
    try:
        yield
    finally:
        _accounts.pop()
