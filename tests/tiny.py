"""Recipes small enough to train in a test."""

from pathlib import Path

import torch

from timbrel.training.checkpoints.checkpoint import load_checkpoint

CONFORMER = (
    "network.conformer = {blocks = 1, width = 32, heads = 2, feed_forward = 32, dropout = 0.1}"
)
TINY = {
    "restorer": f"""network.channels = [8, 8, 8]\n{CONFORMER}
        data = {{batch = 2, frames = 48, dry = false}}
        adversarial.discriminators = [{{kind = "mel-patch", channels = 4}}]
        adversarial.start = 0""",
    "vocoder": f"""network.channels = 8\n{CONFORMER}\ndata = {{batch = 2, frames = 24}}
        adversarial.discriminators = [{{kind = "mrsd", channels = 2}}]
        adversarial.start = 0""",
    "vocoder-texture": f"""network.channels = 8\n{CONFORMER}\ndata = {{batch = 2, frames = 24}}
        adversarial.discriminators = [{{kind = "spectral-frames", channels = 2}}]""",
    "vocoder-distil": f"network.channels = 8\n{CONFORMER}\ndata = {{batch = 2, frames = 24}}",
    "lightvoc-paper": f"""{CONFORMER}\ndata.batch = 2\noptimiser.lr = 3e-3
        adversarial.discriminators = [{{kind = "mrsd", channels = 2}}]""",
    "avocodo-v2-paper": """network = {width = 32, block_kernels = [3], block_dilations = [[1]]}
        data = {batch = 2, frames = 8}\noptimiser.lr = 3e-3
        adversarial.discriminators = [{kind = "mrsd", channels = 2}]""",
    "converter": """network = {width = 32, blocks = 1}\ndata.batch = 2
        adversarial = {start = 0, discriminators = [{kind = "mel-patch", channels = 4}]}""",
}


def tiny(name, folder):
    path = folder / "tiny.toml"
    path.write_text(f'extends = "{name}"\nschedule.warm_up_steps = 0\n{TINY[name]}')
    return str(path)


def assert_same_state(first, second):
    states = [load_checkpoint(Path(run)) for run in (first, second)]
    for part in ("ema", "generator", "discriminator"):
        for state in states if part != "ema" else ():
            state[part]["optimisers"] = [each["state"] for each in state[part]["optimisers"]]
        torch.testing.assert_close(states[0][part], states[1][part], rtol=0, atol=0)
