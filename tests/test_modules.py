"""The vocoder outside Timbrel: as PyTorch modules, and as one ONNX file."""

import numpy as np
import pytest
import torch
from helpers import at_rate, snr

import timbrel
from timbrel import TimbrelError
from timbrel.runtime.engine.session import onnxruntime
from timbrel.training import modules


def test_standalone_graph_gives_the_vocoders_samples_at_any_length(cli, phrase):
    command = ["export", "vocoder", "--preset", "espnet-24k", "--standalone", "--quality", "fast"]
    assert cli(*command).code == 0
    assert cli(*command).failed_with("exists")
    session = onnxruntime.InferenceSession("vocoder-espnet-24k.onnx")
    values, vocoder = timbrel.mel(phrase, "espnet-24k").values, timbrel.Vocoder(quality="fast")
    for mel in (values, values[:, 40:43]):
        (samples,) = session.run(["samples"], {"mel": mel[None]})[0]
        assert snr(samples, vocoder(timbrel.Mel(mel, "espnet-24k")).samples) > 35


@pytest.mark.parametrize("preset", ["zipvoice", "cosyvoice2", "styletts2"])
def test_modules_give_what_the_library_does(vocoder, phrase, preset):
    mel = modules.MelSpectrogram(preset)(torch.from_numpy(at_rate(phrase, 24000).samples)[None])
    np.testing.assert_allclose(mel[0], timbrel.mel(phrase, preset).values, atol=0.02)
    (samples,) = (
        modules.Generator.from_model("vocoder", preset, steps=vocoder.steps)(mel).detach().numpy()
    )
    assert snr(samples, vocoder(timbrel.Mel(mel, preset)).samples) > 35


@pytest.mark.parametrize("kind", ["combd", "sbd", "mrsd", "mpd", "msd", "spectral-frames"])
def test_discriminator_takes_a_channel_axis_of_one(kind):
    discriminator, audio = modules.discriminators(kind).eval(), torch.randn(1, 8192)
    with torch.no_grad():
        for plain, other in zip(discriminator([audio]), discriminator(audio[:, None]), strict=True):
            assert torch.equal(plain.score, other.score)
    with pytest.raises(TimbrelError, match="batch, samples"):
        discriminator(torch.randn(1, 2, 8192))


@pytest.mark.parametrize("recipe", ["avocodo-v2-paper", "lightvoc-paper"])
def test_a_loop_of_ones_own_reaches_every_weight(recipe):
    generator, audio = modules.Generator.from_recipe(recipe), 0.1 * torch.randn(2, 1, 2048)
    fake, real = generator.pair(modules.MelSpectrogram(generator.spec)(audio), audio)
    judged = list(map(modules.discriminators("combd"), (real, fake)))
    loss = modules.MelLoss(generator.spec)(fake[0], audio) + modules.feature_matching(*judged)
    (loss + modules.generator_loss(judged[1])).backward()
    assert all(weight.grad is not None for weight in generator.parameters())
