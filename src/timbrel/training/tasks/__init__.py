"""What is particular to training each kind of model: its examples and its losses."""
