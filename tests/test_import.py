import json
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import snr
from torch.nn import functional

import timbrel
from timbrel.models.pqmf import at_rates
from timbrel.models.upsampling import UpsamplingGenerator, UpsamplingSettings
from timbrel.training.checkpoints.weights import starting_weights
from timbrel.training.tasks.synthesis import waveforms
from timbrel.training.tasks.vocoding.waveform import fit_lower_heads

MEL = {"num_mels": 80, "n_fft": 1024, "win_size": 1024, "hop_size": 256, "sampling_rate": 22050}
MEL |= {"fmin": 0, "fmax": 8000, "upsample_initial_channel": 32}
V1 = MEL | {
    "resblock": "1",
    "upsample_rates": [8, 8, 2, 2],
    "upsample_kernel_sizes": [16, 16, 4, 4],
    "resblock_kernel_sizes": [3, 7],
    "resblock_dilation_sizes": [[1, 3], [1, 3]],
}
V3 = MEL | {
    "resblock": "2",
    "upsample_rates": [8, 8, 4],
    "upsample_kernel_sizes": [16, 16, 8],
    "resblock_kernel_sizes": [3, 5],
    "resblock_dilation_sizes": [[1, 2], [2, 6]],
}


def hifigan(config, mel, folded=False):
    """A random generator's checkpoint, and its output, straight from the format's description."""
    torch.manual_seed(0)
    state = {}

    def layer(name, x, outputs, kernel, dilation=1, stride=None):
        shape = (x.shape[1], outputs, kernel) if stride else (outputs, x.shape[1], kernel)
        v, g, bias = torch.randn(shape), torch.rand(shape[0], 1, 1), 0.1 * torch.randn(outputs)
        weight = g * v / v.norm(dim=(1, 2), keepdim=True)
        tensors = {"weight": weight} if folded else {"weight_g": g, "weight_v": v}
        state.update({f"{name}.{key}": value for key, value in (tensors | {"bias": bias}).items()})
        if stride:
            return functional.conv_transpose1d(x, weight, bias, stride, (kernel - stride) // 2)
        return functional.conv1d(x, weight, bias, 1, "same", dilation)

    relu = functional.leaky_relu
    x, number = layer("conv_pre", torch.from_numpy(mel)[None], 32, 7), 0
    for stage, stride in enumerate(config["upsample_rates"]):
        width, kernel = x.shape[1] // 2, config["upsample_kernel_sizes"][stage]
        x, total = layer(f"ups.{stage}", relu(x, 0.1), width, kernel, stride=stride), 0
        for block, kernel in enumerate(config["resblock_kernel_sizes"]):
            y, name, number = x, f"resblocks.{number}.convs", number + 1
            for m, dilation in enumerate(config["resblock_dilation_sizes"][block]):
                if config["resblock"] == "1":
                    z = layer(f"{name}1.{m}", relu(y, 0.1), width, kernel, dilation)
                    y = y + layer(f"{name}2.{m}", relu(z, 0.1), width, kernel)
                else:
                    y = y + layer(f"{name}.{m}", relu(y, 0.1), width, kernel, dilation)
            total = total + y
        x = total / 2
    return {"generator": state}, layer("conv_post", relu(x, 0.01), 1, 7).tanh().numpy().ravel()


@pytest.fixture
def mel(phrase):
    return timbrel.mel(phrase, "hifigan").values.copy()


@pytest.mark.parametrize(("config", "folded"), [(V1, False), (V3, True)], ids=["v1", "v3-folded"])
def test_imported_generator_gives_the_original_output(cli, mel, config, folded):
    state, expected = hifigan(config, mel, folded)
    torch.save(state, "g_01")
    Path("config.json").write_text("\ufeff" + json.dumps(config), encoding="utf-8")
    assert cli("import", "g_01", "-o", "mine").code == 0
    made = timbrel.Vocoder("mine")(timbrel.Mel(mel, "hifigan")).samples
    inner = slice(4000, -4000)  # at the ends Timbrel extends the mel, and HiFi-GAN adds zeros
    assert made.shape == expected.shape
    assert snr(np.diff(made[inner]), np.diff(expected[inner])) > 45


@pytest.mark.parametrize("zipped", [True, False], ids=["torch-1.6", "as-released"])
def test_checkpoint_warm_starts_avocodo(mel, tmp_path, zipped):
    state, expected = hifigan(V1, mel)
    torch.save(state, tmp_path / "g_01", _use_new_zipfile_serialization=zipped)
    sizes = {"block_kernels": (3, 7), "block_dilations": ((1, 3), (1, 3))}
    avocodo = UpsamplingGenerator(
        UpsamplingSettings(kind="avocodo", width=32, slope=0.1, **sizes), 80
    )
    avocodo.load_state_dict(starting_weights(str(tmp_path / "g_01"), avocodo))
    made = avocodo(torch.from_numpy(mel.T)[None])["samples"]
    assert snr(made.detach().numpy().ravel(), expected) > 80


def test_fitted_lower_heads_follow_the_full_rate_and_leave_it_alone(mel):
    torch.manual_seed(0)
    avocodo = UpsamplingGenerator(UpsamplingSettings(kind="avocodo", width=64), 80)
    frames = torch.from_numpy(mel.T)[None]

    def fits():
        made = [each.detach() for each in waveforms(avocodo(frames))]
        pairs = zip(made[1:], at_rates(made[0], 3)[1:], strict=True)
        return made[0], [snr(ours.numpy(), wanted.numpy()) for ours, wanted in pairs]

    full, before = fits()
    fit_lower_heads(avocodo, frames)
    again, after = fits()
    assert torch.equal(full, again) and max(before) < 0 and min(after) > 15


class NotATensor:
    def __reduce__(self):
        return Path.touch, (Path("ran"),)


@pytest.mark.parametrize("zipped", [True, False])
def test_wrong_files_are_refused_and_no_code_in_them_runs(cli, mel, zipped):
    Path("config.json").write_text(json.dumps(V3))
    for content, cause in (
        ({"generator": NotATensor()}, "plain tensors"),
        ({"mpd": {}, "msd": {}}, "not a HiFi-GAN generator"),
        (hifigan(V1, mel)[0], "not those that"),
    ):
        torch.save(content, "g_01", _use_new_zipfile_serialization=zipped)
        assert cli("import", "g_01", "-o", "mine").failed_with(cause)
    assert not Path("ran").exists() and not Path("mine").exists()
