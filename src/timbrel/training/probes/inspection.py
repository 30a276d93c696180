"""Signals from inside Avocodo, to be drawn."""

import numpy as np
import torch
from torch.nn import functional

from timbrel.audio.buffer import Audio
from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelError
from timbrel.mels.spectrogram import mel
from timbrel.models.pqmf import PQMF
from timbrel.training.checkpoints.weights import network_of

RATE, FACTOR = 22050, 4


@torch.no_grad()
def generator_stages(audio: Audio, model: str) -> list[tuple[str, Audio]]:
    """What an Avocodo generator gives at each of its rates. Imaging shows as mirrored lines."""
    bundle = open_bundle(model, "vocoder")
    if bundle.manifest.network["kind"] != "avocodo":
        raise TimbrelError(f"the model {model!r} is no Avocodo, so it has no intermediate outputs")
    spec = bundle.convention()
    outputs = network_of(bundle)(torch.from_numpy(mel(audio, spec).values.T.copy())[None])
    rates = [spec.rate // int(name.partition("/")[2] or 1) for name in outputs]
    return [
        (f"Output at {rate} Hz", Audio(samples.numpy().ravel(), rate))
        for rate, samples in zip(rates, outputs.values(), strict=True)
    ]


def downsampled_sweep() -> list[tuple[str, Audio]]:
    """A rising tone, and that at a quarter of the rate in three ways. Aliases turn back."""
    seconds = np.arange(4 * RATE) / RATE
    sweep = torch.tensor(0.5 * np.sin(np.pi * RATE / 8 * seconds**2), dtype=torch.float32)[None]
    lowered = {
        "Every fourth sample, as in MPD": sweep[:, ::FACTOR],
        "Average pooling, as in MSD": functional.avg_pool1d(sweep, FACTOR),
        "PQMF, as in CoMBD": PQMF(FACTOR, lowest_only=True)(sweep),
    }
    return [("A sweep", Audio(sweep.numpy(), RATE))] + [
        (name, Audio(samples.numpy().ravel(), RATE // FACTOR)) for name, samples in lowered.items()
    ]
