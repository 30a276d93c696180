from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import timbrel
from timbrel.training.prepare import prepare_corpus
from timbrel.training.stocks import NEIGHBOURS, Stock, imitation
from timbrel.training.tasks import imitation as task

RECIPE = """extends = "converter-imitation"
teacher = "teacher"
data.batch = 2
adversarial.discriminators = [{kind = "mel-patch", channels = 4}]
"""


@pytest.mark.parametrize("seed", range(3))
def test_imitation_says_the_given_sounds_with_the_other_speakers_frames(seed):
    rng = np.random.default_rng(seed)
    said = np.repeat(rng.permutation(6), 2 * NEIGHBOURS)
    spectra = rng.standard_normal((6, 102)).astype("f4")
    middle = np.tile(np.repeat([0, 1, 1, 0], NEIGHBOURS // 2), 6)  # clear of the next sound
    stock = Stock(
        spectra[said].repeat(2, axis=0), torch.eye(6)[said] * torch.tensor(middle)[:, None]
    )
    asked = rng.integers(6, size=9).repeat(3)
    made = imitation(torch.eye(6)[asked], stock)
    assert made.shape == (2 * len(asked), 100)
    np.testing.assert_allclose(made[2::6], spectra[asked[::3], :100], atol=1e-5)


def test_converter_learns_from_imitations_or_says_what_it_lacks(cli, speech, phrase, monkeypatch):
    for name, rate in (("Ann", 24000), ("Bob", 19000)):
        for number in range(2):
            timbrel.Audio(speech.samples, rate).save(f"audio/{name}/{number}.wav")
    prepare_corpus([Path("audio")], Path("corpus"))
    Path("tiny.toml").write_text(RECIPE)
    command = "train", "tiny.toml", "--data", "corpus", "--init", "converter", "-o", "run"
    assert cli(*command, "--steps", 1).failed_with("two speakers", "40 s")
    monkeypatch.setattr(task, "RICH_SECONDS", 2)
    Path("teacher").mkdir()
    assert cli(*command, "--steps", 1).failed_with("'teacher'", "wav2vec")
    sizes = transformers.Wav2Vec2Config(
        hidden_size=48, intermediate_size=8, conv_dim=[8] * 7, num_hidden_layers=4
    )
    transformers.Wav2Vec2Model(sizes).save_pretrained("teacher")
    assert cli(*command, "--steps", 1).code == cli("export", "run", "-o", "mine").code == 0
    before, after = (timbrel.Converter(phrase, each)(phrase) for each in ("converter", "mine"))
    assert 0 < abs(before.samples - after.samples).max() < 1
