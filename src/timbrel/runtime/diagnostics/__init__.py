"""Measuring a recording before it is restored."""
