"""Restoring speech, and making it sound old."""
