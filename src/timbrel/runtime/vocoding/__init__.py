"""Turning mels into samples."""
