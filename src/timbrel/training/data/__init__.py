"""Preparing, storing and sampling corpora."""
