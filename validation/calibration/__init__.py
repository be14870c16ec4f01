"""Measuring the validator: right draws must not fail, and planted faults must."""
