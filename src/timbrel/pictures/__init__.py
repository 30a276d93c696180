"""Spectrograms and reports. Needs the `plot` extra."""
