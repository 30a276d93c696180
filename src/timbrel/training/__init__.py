"""Corpora, recipes, the training loop and export. Needs the `train` extra."""
