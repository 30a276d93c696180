import numpy as np
import pytest
import torch
import transformers
from tiny import TINY

from timbrel.dsp.logmel import NATIVE, to_log_mel
from timbrel.dsp.stft import stft
from timbrel.training.engine.hardware import Replica
from timbrel.training.engine.loop import Budget, train
from timbrel.training.losses.hearing import BED, misheard
from timbrel.training.recipe import load_recipe


@pytest.fixture(scope="module")
def ssl_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wav2vec2")
    torch.manual_seed(0)
    sizes = transformers.Wav2Vec2Config(hidden_size=48, intermediate_size=8, conv_dim=[8] * 7)
    transformers.Wav2Vec2Model(sizes).save_pretrained(folder)
    return folder.as_posix()


def test_only_an_audible_change_of_the_mel_is_misheard(ssl_model):
    syllables = np.arange(24000) // 4000 % 2 + 1e-4
    noise = np.random.default_rng(0).standard_normal((2, 24000))
    clean = torch.tensor(0.1 * syllables * noise, dtype=torch.float32)
    real, replica = to_log_mel(stft(clean)), Replica(torch.device("cpu"), torch.float32)
    same, fainter_pauses, moved = (
        misheard(fake, real, clean, NATIVE, ssl_model, replica)
        for fake in (real, real - 1.0 * (real < BED - 3), real.roll(16, 1))
    )
    assert same == 0
    assert fainter_pauses < 0.01
    assert moved > 0.3
    share = torch.tensor(0.2, requires_grad=True)
    misheard(real.lerp(real.roll(16, 1), share), real, clean, NATIVE, ssl_model, replica).backward()
    assert share.grad > 0


def test_that_loss_alone_moves_a_restorer(corpus, tmp_path, ssl_model):
    others = ", ".join(f"{name} = 0" for name in load_recipe("restorer").losses)
    (tmp_path / "recipe.toml").write_text(
        f"""extends = "restorer"\nssl_model = "{ssl_model}"
        losses = {{{others}, misheard = 1}}
        optimiser.weight_decay = 0\nschedule.warm_up_steps = 0\n{TINY["restorer"]}"""
    )
    recipe = load_recipe(str(tmp_path / "recipe.toml")).model_copy(update={"adversarial": None})
    reports = []
    for steps in (1, 3):
        train(recipe, [corpus], tmp_path / "run", budget=Budget(steps), on_report=reports.append)
    first, last = (report.losses["misheard"] for report in reports if report.held_out)
    assert first > 0 and abs(last / first - 1) > 1e-3
