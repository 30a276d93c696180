from pathlib import Path

import numpy as np
import pytest
import torch
import transformers

import timbrel
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.prepare import prepare_corpus
from timbrel.training.engine.dataset import BatchDataset
from timbrel.training.engine.setup import Corpora, set_up
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.conversion import knn, parallel
from timbrel.training.tasks.conversion.knn import NEIGHBOURS, MatchingSet, matched

RECIPE = """extends = "converter-parallel"
ssl_model = "teacher"
data.batch = 2
adversarial.discriminators = [{kind = "mel-patch", channels = 4}]
"""


@pytest.mark.parametrize("seed", range(3))
def test_match_says_the_given_phones_with_the_other_speakers_frames(seed):
    rng = np.random.default_rng(seed)
    said = np.repeat(rng.permutation(6), 2 * NEIGHBOURS)
    spectra = rng.standard_normal((6, 102)).astype("f4")
    middle = np.tile(np.repeat([0, 1, 1, 0], NEIGHBOURS // 2), 6)  # clear of the next sound
    voice = MatchingSet(
        spectra[said].repeat(2, axis=0), torch.eye(6)[said] * torch.tensor(middle)[:, None]
    )
    asked = rng.integers(6, size=9).repeat(3)
    made = matched(torch.eye(6)[asked], voice)
    assert made.shape == (2 * len(asked), 100)
    np.testing.assert_allclose(made[2::6], spectra[asked[::3], :100], atol=1e-5)


def test_converter_learns_from_matches_or_says_what_it_lacks(cli, speech, phrase, monkeypatch):
    for name, rate in (("Ann", 24000), ("Bob", 19000)):
        for number in range(2):
            timbrel.Audio(speech.samples, rate).save(f"audio/{name}/{number}.wav")
    prepare_corpus([Path("audio")], Path("corpus"))
    Path("tiny.toml").write_text(RECIPE)
    command = "train", "tiny.toml", "--data", "corpus", "--init", "converter", "-o", "run"
    assert cli(*command, "--steps", 1).failed_with("two speakers", "40 s")
    monkeypatch.setattr(parallel, "LEAST_SECONDS", 2)
    Path("teacher").mkdir()
    assert cli(*command, "--steps", 1).failed_with("'teacher'", "wav2vec")
    sizes = transformers.Wav2Vec2Config(
        hidden_size=48, intermediate_size=8, conv_dim=[8] * 7, num_hidden_layers=4
    )
    transformers.Wav2Vec2Model(sizes).half().save_pretrained("teacher")
    assert cli(*command, "--steps", 1).code == cli("export", "run", "-o", "mine").code == 0
    before, after = (timbrel.Converter(phrase, each)(phrase) for each in ("converter", "mine"))
    assert 0 < abs(before.samples - after.samples).max() < 1

    used, utterance = set(), knn.utterance
    monkeypatch.setattr(knn, "utterance", lambda *of: used.add(of[1].start) or utterance(*of))
    corpora = Corpora([Corpus(Path("corpus"))])
    setup = set_up(load_recipe("tiny.toml"), corpora, Path("new"), None, pytest.fail)
    BatchDataset(setup.task, setup.train)[0]
    assert used == {clip.start for _, clip in setup.train.speech.clips} and len(used) == 3


def test_long_clip_is_heard_in_pieces_that_keep_their_times(monkeypatch):
    def sample_at(samples, seconds, *_):
        assert samples.shape[1] < 17 * knn.ssl.RATE
        return samples[:, (seconds * knn.ssl.RATE).round().long(), None]

    monkeypatch.setattr(knn.ssl, "ssl_features", sample_at)
    clock, steps = np.arange(60 * 16000, dtype="f4") / 16000, 2800
    found = knn._ssl_features(clock, 16000, steps, "")[:, 0]
    np.testing.assert_allclose(found, (2 * np.arange(steps) + 0.5) * 256 / 24000, atol=1e-3)
