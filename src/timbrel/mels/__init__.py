"""Mel spectrograms as users hold them: in memory and in files."""
