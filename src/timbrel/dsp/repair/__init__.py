"""Finding and removing faults by plain signal processing, at any rate."""
