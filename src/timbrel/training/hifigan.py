"""Importing a HiFi-GAN generator's checkpoint."""

import json
import re
from pathlib import Path
from typing import Literal

from pydantic import BaseModel
from torch import Tensor

from timbrel.documents import read_text, validate
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.models.upsampling import UpsamplingGenerator, UpsamplingSettings
from timbrel.training.checkpoint import load_tensors
from timbrel.training.export import write_bundle

_GAIN, _DIRECTION = "parametrizations.weight.original0", "parametrizations.weight.original1"


class Config(BaseModel):
    """The fields of HiFi-GAN's config.json that decide the generator and its mel."""

    resblock: Literal["1", "2", 1, 2]
    upsample_rates: tuple[int, ...]
    upsample_kernel_sizes: tuple[int, ...]
    upsample_initial_channel: int
    resblock_kernel_sizes: tuple[int, ...]
    resblock_dilation_sizes: tuple[tuple[int, ...], ...]
    num_mels: int
    n_fft: Literal[1024]
    win_size: Literal[1024]
    hop_size: Literal[256]
    sampling_rate: int
    fmin: float
    fmax: float | None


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


def import_hifigan(checkpoint: Path, config_path: Path | None, output: Path) -> None:
    weights = generator_weights(checkpoint)
    config_path = config_path or checkpoint.with_name("config.json")
    if not config_path.is_file():
        raise TimbrelError(f"{config_path}: no such file; name the config with --config")
    try:
        config = validate(json.loads(read_text(config_path)), Config, config_path)
    except json.JSONDecodeError as error:
        raise TimbrelError(f"{config_path}: not valid JSON: {error}") from None
    sizes = {
        "kind": "hifigan",
        "width": config.upsample_initial_channel,
        "strides": config.upsample_rates,
        "kernels": config.upsample_kernel_sizes,
        "block_kernels": config.resblock_kernel_sizes,
        "block_dilations": config.resblock_dilation_sizes,
        "paired": int(config.resblock) == 1,
        "slope": 0.1,
        "head_kernels": (7,),
    }
    settings = validate(sizes, UpsamplingSettings, config_path)
    rate = config.sampling_rate
    spec = MelSpec(rate, config.num_mels, config.fmin, config.fmax or rate / 2, 384, epsilon=1e-9)
    network = UpsamplingGenerator(settings, spec.bands)
    if not network.fits(weights):
        raise TimbrelError(f"{checkpoint}: its layers are not those that {config_path} describes")
    network.load_state_dict(weights)
    origin = f"Imported from `{checkpoint.name}`; that checkpoint's licence applies."
    write_bundle(network, settings, [spec], origin, output)
