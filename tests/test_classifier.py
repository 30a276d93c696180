import numpy as np
import pytest
import torch
from helpers import melody, noise

from timbrel import Audio
from timbrel.bundle import open_bundle
from timbrel.dsp.timeline import LABELS
from timbrel.runtime.diagnostics.inspection import shipped_classifier
from timbrel.runtime.diagnostics.steps import Steps
from timbrel.runtime.engine.stages import joined
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.prepare import prepare_corpus
from timbrel.training.data.sampler import clips_of
from timbrel.training.tasks.classification.scenes import STEP, Composer, by_label

RATE = 24000


@pytest.fixture(scope="module")
def sounds(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sounds")
    kinds = {"ann": speech.samples, "Music/jazz": melody(4, RATE), "singing": melody(3, RATE)}
    for name, samples in (kinds | {"other": noise(RATE, 0.1)}).items():
        for number in range(2):
            Audio(samples, RATE).save(folder / f"audio/{name}/{number}.wav")
    prepare_corpus([folder / "audio"], folder / "corpus")
    return folder / "corpus"


@pytest.mark.parametrize("seed", range(5))
def test_scene_sounds_only_where_its_labels_say(sounds, seed):
    sources = by_label(clips_of([Corpus(sounds)]))
    samples, labels = Composer(sources, 64, np.random.default_rng(seed)).scene("music")
    sizes = samples[: 64 * STEP].reshape(64, STEP).std(axis=1)
    assert labels[:, LABELS.index("music")].any()
    assert labels[sizes > 0.3 * sizes.max()].any(axis=1).all()


def test_classifier_trains_and_exports_or_says_what_it_lacks(cli, corpus, sounds):
    assert cli("train", "classifier", "--data", corpus, "-o", "none").failed_with("music")
    assert cli("train", "classifier", "--data", sounds, "-o", "run", "--steps", 2).code == 0
    assert cli("export", "run", "-o", "mine").code == 0
    assert open_bundle("mine", "classifier").manifest.vocoder is None


@pytest.mark.parametrize("answer", ["prompt", "hindsight"])
def test_steps_do_not_depend_on_the_blocks(speech, answer):
    def steps(count):
        stream = Steps(shipped_classifier(), 44100, 1, answer)
        blocks = np.array_split(speech.samples[None], count, axis=1)
        return joined([*map(stream, blocks), stream(blocks[0][:, :0], last=True)])

    torch.testing.assert_close(steps(1), steps(97), atol=2e-3, rtol=1e-3)
