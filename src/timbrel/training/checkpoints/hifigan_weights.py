"""Reading a HiFi-GAN generator's checkpoint."""

import re
from pathlib import Path

from torch import Tensor

from timbrel.errors import TimbrelError
from timbrel.training.checkpoints.checkpoint import load_tensors

_GAIN, _DIRECTION = "parametrizations.weight.original0", "parametrizations.weight.original1"


def generator_weights(path: Path) -> dict[str, Tensor]:
    """The checkpoint's tensors under the names that `UpsamplingGenerator` gives them."""
    state = load_tensors(path)
    state = state.get("generator", state)
    if not isinstance(state, dict) or "conv_pre.bias" not in state or "ups.0.bias" not in state:
        raise TimbrelError(f"{path}: not a HiFi-GAN generator (those are usually named g_...)")
    stages, blocks = (
        len({name.split(".")[1] for name in state if name.startswith(part)})
        for part in ("ups.", "resblocks.")
    )

    def block(match: re.Match[str]) -> str:
        stage, index = divmod(int(match[1]), blocks // stages)
        return f"blocks.{stage}.{index}.{'plain' if match[2] == '2' else 'dilated'}"

    weights = {}
    for name, tensor in state.items():
        name = re.sub(r"resblocks\.(\d+)\.convs(\d?)", block, name)
        name = name.replace("conv_pre", "stem").replace("conv_post", f"heads.{stages - 1}")
        name = name.replace("weight_g", _GAIN).replace("weight_v", _DIRECTION)
        if name.endswith(".weight"):  # its weight norm was folded
            weights[name.removesuffix("weight") + _GAIN] = tensor.norm(dim=(1, 2), keepdim=True)
            name = name.removesuffix("weight") + _DIRECTION
        weights[name] = tensor.float()
    for name in (name for name in weights if name.endswith(_DIRECTION)):
        # Only the direction counts, and at unit length it keeps its precision in fp16.
        weights[name] = weights[name] / weights[name].norm(dim=(1, 2), keepdim=True)
    return weights
