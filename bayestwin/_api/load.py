"""`load`: whatever a verb stored."""

from pathlib import Path
from typing import Any

from bayestwin.results.loading import load_record, twin_beside
from bayestwin.results.twin import StoredTwin


def load(path: str | Path) -> Any:
    """Read a stored result of any kind, or a stored twin. Nothing in the file is run.

    Keys that this version does not know are passed over.

    Parameters
    ----------
    path : str or Path
        A file such as ``results.json`` or ``twin.json``, or the folder that holds it.

    Returns
    -------
    Result, DerivedTwin or another record
        What the verb that stored it returned.

    Raises
    ------
    InputError
        If the file is newer, damaged, or not one of ours.

    Examples
    --------
    >>> import bayestwin as bt
    >>> reference = bt.Reference(log_evidence=-3.0)
    >>> result = bt.validate(reference=reference, log_evidence=(-3.01, 0.02), out="stored")
    >>> bt.load("stored") == result
    True
    """
    path = Path(path).expanduser()
    record = load_record(path)
    record = (twin_beside(path, record) if path.is_dir() else None) or record
    if not isinstance(record, StoredTwin):
        return record
    from bayestwin.derivation.twin.making import twin_from

    return twin_from(record)
