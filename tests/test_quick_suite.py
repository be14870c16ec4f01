"""The `quick` suite with its real engines, as a user's CI runs it."""

import pytest

from bayestwin.testing import assert_valid


@pytest.mark.bayestwin("quick")
def test_quick(bayestwin_case):
    (case,) = assert_valid(bayestwin_case).cases
    assert {"identity", "posterior", "evidence"} <= {check.kind for check in case.checks}
