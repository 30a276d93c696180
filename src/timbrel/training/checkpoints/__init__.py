"""Checkpoints, and weights to start from."""
