"""The adapter for Bambi."""
