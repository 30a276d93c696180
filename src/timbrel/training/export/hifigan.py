"""Making a bundle from a HiFi-GAN checkpoint and its config."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from timbrel.documents import read_text, validate
from timbrel.dsp.melspec import MelSpec
from timbrel.errors import TimbrelError
from timbrel.models.network import fits
from timbrel.models.upsampling import UpsamplingGenerator, UpsamplingSettings
from timbrel.training.checkpoints.hifigan_weights import generator_weights
from timbrel.training.export.export import write_bundle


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
    if not fits(network, weights):
        raise TimbrelError(f"{checkpoint}: its layers are not those that {config_path} describes")
    network.load_state_dict(weights)
    origin = f"Imported from `{checkpoint.name}`; that checkpoint's licence applies."
    write_bundle(network, settings, [spec], origin, output)
