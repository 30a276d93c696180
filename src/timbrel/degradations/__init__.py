"""Simulated faults. Each takes mono float32 samples, their rate and a random generator."""
