"""The training loop, which serves every kind of model."""
