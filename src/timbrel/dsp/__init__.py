"""Signal processing shared by the runtime (numpy) and training (torch)."""
