"""Time Timbrel and its peers side by side, in one run.

    pip install ".[train]" && pip install --no-deps vocos==0.1.0
    python benchmarks/speed.py [SPEECH] [--threads 2] [--seconds 1 10 60]

The peers have random weights, on which their speed does not depend. SPEECH is repeated to length.
"""

import argparse
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from unittest.mock import MagicMock

import numpy as np
import torch

import timbrel

EXAMPLE = Path(__file__).parents[1] / "examples" / "clean.flac"
PEER = "Vocos, PyTorch"
REST_S = 0.03  # lets the last runner's threads stop spinning


def vocos() -> Callable[[timbrel.Mel], np.ndarray]:
    """The published mel model's `decode`: its backbone, then its inverse-STFT head."""
    for unused in ("torchaudio", "torchaudio.functional.functional", "encodec", "huggingface_hub"):
        sys.modules[unused] = MagicMock()  # Only its feature extractors and its loader need these.
    from vocos.heads import ISTFTHead
    from vocos.models import VocosBackbone

    model = torch.nn.Sequential(
        VocosBackbone(input_channels=100, dim=512, intermediate_dim=1536, num_layers=8),
        ISTFTHead(dim=512, n_fft=1024, hop_length=256, padding="center"),
    ).eval()

    @torch.inference_mode()
    def decode(mel: timbrel.Mel) -> np.ndarray:
        return model(torch.from_numpy(mel.values)[None].contiguous()).numpy()

    return decode


def median_seconds(runners: dict[str, Callable[[], object]], rounds: int) -> dict[str, float]:
    """Each round runs every runner once; the first round only warms them up."""
    times: dict[str, list[float]] = {name: [] for name in runners}
    for _ in range(rounds + 1):
        for name, run in runners.items():
            time.sleep(REST_S)
            began = time.perf_counter()
            run()
            times[name].append(time.perf_counter() - began)
    return {name: statistics.median(each[1:]) for name, each in times.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("speech", nargs="?", default=EXAMPLE)
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--seconds", type=float, nargs="+", default=[1, 10, 60])
    parser.add_argument("--rounds", type=int, default=11)
    options = parser.parse_args()

    torch.set_num_threads(options.threads)
    vocoders = {PEER: vocos()} | {
        f"Timbrel, {quality}": timbrel.Vocoder(quality=quality, threads=options.threads)
        for quality in ("fast", "balanced", "best")
    }
    restorer = timbrel.Restorer(threads=options.threads)
    speech = timbrel.load(options.speech)
    for seconds in options.seconds:
        samples = np.resize(np.atleast_2d(speech.samples)[0], round(seconds * speech.rate))
        audio = timbrel.Audio(samples, speech.rate)
        runners = {name: partial(each, timbrel.mel(audio)) for name, each in vocoders.items()}
        medians = median_seconds(runners | {"Restorer": partial(restorer, audio)}, options.rounds)
        print(f"\n{seconds:g} s of audio, {options.threads} thread(s): ms per second of audio")
        for name, median in medians.items():
            ratio = f"{medians[PEER] / median:6.2f} x Vocos" if name in vocoders else ""
            print(f"  {name:20}{1000 * median / seconds:7.2f}{ratio}")


if __name__ == "__main__":
    main()
