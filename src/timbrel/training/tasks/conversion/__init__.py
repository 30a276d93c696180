"""Training voice converters."""
