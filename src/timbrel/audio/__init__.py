"""Reading, resampling and writing audio, block by block."""
