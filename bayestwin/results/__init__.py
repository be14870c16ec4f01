"""Frozen records of what a run found, their storage and their comparison."""
