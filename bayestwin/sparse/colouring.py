"""Columns that share no row of a matrix can be found together (Curtis, Powell and Reid, 1974)."""

from __future__ import annotations

import numpy as np
from scipy import sparse

# Above this share of entries, BLAS multiplies a pattern faster than SciPy's sparse product.
_DENSE_SHARE = 0.05


def colours_of(pattern: sparse.csr_array) -> np.ndarray:
    """A colour for each column, such that no row holds two of one colour. An empty one has -1."""
    colours = np.full(pattern.shape[1], -1)
    used = np.unique(pattern.indices)
    if np.diff(pattern.indptr).max(initial=0) == len(used):
        colours[used] = np.arange(len(used))
        return colours
    conflicts = sparse.tril(sharing_a_row(pattern), k=-1, format="csr")
    for at in used.tolist():
        taken = colours[conflicts.indices[conflicts.indptr[at] : conflicts.indptr[at + 1]]]
        colours[at] = np.bincount(taken, minlength=taken.max(initial=0) + 2).argmin()
    return colours


def sharing_a_row(pattern: sparse.csr_array) -> sparse.csr_array:
    """The symmetric pattern of the pairs of columns that some row holds."""
    if pattern.nnz > _DENSE_SHARE * pattern.shape[0] * pattern.shape[1]:
        dense = pattern.toarray().astype(np.float32)
        return sparse.csr_array(dense.T @ dense > 0)
    return (pattern.T @ pattern).tocsr()
