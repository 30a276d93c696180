"""Converting voices."""
