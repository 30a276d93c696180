"""Cotatron: a transcript, aligned with the speech, stands for what is said."""
