from pathlib import Path
from timbrel.training.checkpoint import load_checkpoint
def starting_weights(init, network):
    return load_checkpoint(Path(init))["average"]
