"""Fit the steps in timbrel/dsp/projection.py, so that few of them bring the low band back."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from recipes import command
from recipes.corpora import librispeech, studio
from recipes.workshop import Workshop
from timbrel.bundle import open_bundle
from timbrel.dsp import projection
from timbrel.dsp.logmel import common_input, from_preset, preset_mel
from timbrel.dsp.melspec import PRESETS, MelSpec
from timbrel.dsp.stft import istft, stft
from timbrel.models.network import Network
from timbrel.training.checkpoints.weights import network_of
from timbrel.training.data.corpus import RATE, Corpus
from timbrel.training.data.sampler import Sampler, clips_of
from timbrel.training.tasks.synthesis import drafted

SHARES = {"vocos": 0.6, "cosyvoice2": 0.15, "speecht5": 0.1, "hifigan": 0.15}
CROPS, BATCH, FRAMES, EDGE = 96, 16, 108, 4
LR, CLIP_NORM = 0.03, 0.02


class Cases(NamedTuple):
    """Each (crops, frames, ...): the draft's low bins, the bands, and the true low bins."""

    low: Tensor
    target: Tensor
    true: Tensor


@torch.no_grad()
def _cases(network: Network, sampler: Sampler, spec: MelSpec) -> Cases:
    rng, length = np.random.default_rng(0), (FRAMES - 1) * spec.hop + spec.size
    crops = np.stack([sampler.draw(rng, length, RATE / spec.rate).samples for _ in range(CROPS)])
    samples = torch.from_numpy(crops)
    samples = samples * 0.1 / (samples.std(1, keepdim=True) + 0.01)
    log_mel = from_preset(preset_mel(samples, spec), spec)
    draft = drafted(network(common_input(log_mel, spec)), spec, torch.arange(FRAMES).tile(CROPS, 1))
    draft, low = projection.fit(draft, log_mel.exp(), spec), slice(projection.low_bins(spec))
    return Cases(draft[..., low], log_mel.exp(), stft(samples, spec.size)[..., low])


def _error(cases: Cases, spec: MelSpec, schedule: projection.Schedule) -> Tensor:
    """Between the roots of magnitudes, under windows of half, once and twice the mel's."""
    found = projection.reconcile(cases.low, cases.target, spec, schedule)
    pair, size = istft(torch.stack([found, cases.true])), 2 * found.shape[-1] - 2
    errors = []
    for each in (size // 8 * 4, size, 2 * size):
        sound = stft(pair, each)[..., EDGE:-EDGE, : int(0.43 * each)]  # not the spoilt bins
        errors.append((sound.abs() + 1e-4).sqrt().diff(dim=0).abs().mean())
    return torch.stack(errors).sum()


def _cases_by_preset(corpora: Sequence[Path]) -> dict[str, Cases]:
    network = network_of(open_bundle("vocoder"))
    sampler = Sampler(clips_of(list(map(Corpus, corpora))))
    return {name: _cases(network, sampler, PRESETS[name]) for name in SHARES}


def _fitted(cases: dict[str, Cases], steps: int) -> projection.Schedule:
    rng = np.random.default_rng(0)
    schedule = torch.tensor([projection.PLAIN] * len(projection.FITTED_STEPS), requires_grad=True)
    optimiser = torch.optim.Adam([schedule])
    for step in range(steps):
        name = str(rng.choice(list(SHARES), p=list(SHARES.values())))
        rows = rng.choice(CROPS, BATCH)
        optimiser.param_groups[0]["lr"] = LR * (1 - step / steps)
        optimiser.zero_grad()
        batch = Cases(*(each[rows] for each in cases[name]))
        _error(batch, PRESETS[name], [row.unbind() for row in schedule]).backward()
        torch.nn.utils.clip_grad_norm_(schedule, CLIP_NORM)
        optimiser.step()
    return schedule.double().round(decimals=2).tolist()


def rebuild(shop: Workshop, options: Namespace) -> None:
    torch.set_num_threads(shop.threads)
    train = _cases_by_preset([shop.corpus(librispeech.train), shop.corpus(studio.train)])
    print(new := _fitted(train, options.steps))
    schedules = {
        "plain": [projection.PLAIN] * len(new),
        "in use": projection.FITTED_STEPS,
        "new": new,
    }
    for name, cases in _cases_by_preset([shop.corpus(librispeech.held_out)]).items():
        errors = (
            f"{key} {_error(cases, PRESETS[name], own):.4f}" for key, own in schedules.items()
        )
        print(f"{name}, on held-out voices:", ", ".join(errors))


if __name__ == "__main__":
    parser = ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1800, help="of gradient descent")
    command.run(rebuild, parser)
