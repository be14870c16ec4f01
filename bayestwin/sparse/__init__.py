"""Sparse matrices that share one pattern: their colouring, products and Cholesky factors."""
