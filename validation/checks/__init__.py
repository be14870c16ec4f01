"""Pure functions from a reference and what an engine produced to a record."""
