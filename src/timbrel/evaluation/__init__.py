"""Objective measures of speech. Needs the `eval` extra."""
