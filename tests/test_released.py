"""What users stored with a released Timbrel still opens.

released/version-1.zip was made by commit 76a19c4 from examples/clean.flac: a mel, a corpus, three
tiny recipes with a two-step run and a model each, and what two of those models made of one clip.
"""

import json
import shutil
import zipfile
import zlib
from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import snr
from scipy.ndimage import gaussian_filter

import timbrel
from timbrel import bundle, migration
from timbrel.bundle import open_bundle
from timbrel.errors import TimbrelWarning
from timbrel.jobs.converting import Convert
from timbrel.jobs.restoring import Restore
from timbrel.training.checkpoints.checkpoint import load_checkpoint
from timbrel.training.checkpoints.weights import network_of
from timbrel.training.data.corpus import Corpus


@pytest.fixture(autouse=True)
def released(cli):
    zipfile.ZipFile(Path(__file__).with_name("released") / "version-1.zip").extractall()


def envelope(audio):
    """What a converter's weights decide. Its pitch and excitation are Timbrel's to improve."""
    mel = timbrel.mel(timbrel.Audio(audio.samples / audio.samples.std(), audio.rate))
    return np.log1p(gaussian_filter(np.exp(mel.values), (4, 2)))


def assert_old_models_sound_as_they_did():
    clip = timbrel.load("audio/ann/0.flac")
    stream = timbrel.Restorer("restorer-model").stream(clip.rate)  # files had no first pass then
    now, then = np.r_[stream.push(clip.samples), stream.flush()], timbrel.load("restored.flac")
    assert snr(now * (then.samples.std() / now.std()), then.samples) > 25
    converted = timbrel.Converter("george", "converter-model")(clip)
    change = envelope(converted) - envelope(timbrel.load("converted.flac"))
    assert abs(change).mean() < 0.2  # the shipped converter's differs by 0.5


def test_mel_and_corpus_open(phrase):
    mel = timbrel.load_mel("mel.npz")
    assert abs(mel.values - timbrel.mel(timbrel.load("audio/ann/0.flac")).values).max() < 1e-3
    corpus = Corpus(Path("corpus"))
    ann, bob = corpus.index.clips
    assert (ann.speaker, bob.speaker, ann.text) == ("audio/ann", "audio/bob", "Some words.")
    samples = corpus.samples(ann, 0, 36000)
    assert snr(samples * (phrase.samples.std() / samples.std()), phrase.samples) > 40


def test_models_sound_as_they_did():
    assert_old_models_sound_as_they_did()


@pytest.mark.parametrize("kind", ["restorer", "converter", "aligner"])
def test_run_holds_its_models_weights_and_goes_on(cli, kind):
    weights = network_of(open_bundle(f"{kind}-model")).state_dict()
    saved = load_checkpoint(Path(f"{kind}-run"))["ema"]
    torch.testing.assert_close(saved, weights, rtol=1e-3, atol=1e-4)
    recipe = Path(f"{kind}.toml")  # the changelog's upgrade step; the old keys stay
    text = recipe.read_text().replace("restorer-adversarial", "restorer-finetune")
    recipe.write_text(text.replace("converter-words", "converter"))
    before = load_checkpoint(Path(f"{kind}-run"))["recipe"]
    for steps in (3, 4):
        ran = cli("train", recipe, "--data", "corpus", "-o", f"{kind}-run", "--steps", steps)
        assert ran.code == 0 and f"step {steps}," in ran.err
    after = load_checkpoint(Path(f"{kind}-run"))["recipe"]
    assert all(after[key] == before[key] for key in ("losses", "optimiser", "schedule"))
    assert cli("train", "vocoder", "--data", "corpus", "-o", f"{kind}-run").failed_with("other")


def test_run_exports_for_the_vocoder_that_it_was_trained_with(cli):
    assert cli("export", "converter-run", "-o", "again").code == 0
    assert open_bundle("again").manifest.vocoder == migration.FIRST_VOCODER


@pytest.fixture
def new_vocoder(monkeypatch):
    """Ships other weights as the vocoder, when called."""

    def ship():
        shipped = shutil.copytree(bundle.SHIPPED / "vocoder", Path("shipped/vocoder").absolute())
        shutil.copytree(bundle.SHIPPED / "classifier", "shipped/classifier")
        content = bytearray((shipped / bundle.WEIGHTS).read_bytes())
        content[-4000:] = np.full(2000, 0.1, "<f2").tobytes()
        (shipped / bundle.WEIGHTS).write_bytes(content)
        manifest = json.loads((shipped / bundle.MANIFEST).read_text())
        manifest["checksums"][bundle.WEIGHTS] = zlib.crc32(content)
        (shipped / bundle.MANIFEST).write_text(json.dumps(manifest))
        monkeypatch.setattr(bundle, "SHIPPED", shipped.parent)
        monkeypatch.setattr(bundle, "EARLIER_VOCODERS", shipped.parent / "earlier")

    return ship


def test_models_keep_their_vocoder_when_a_new_one_ships(new_vocoder):
    """When this fails for a new vocoder, the last one has to go into pretrained/earlier/."""
    first = open_bundle("restorer-model").vocoder()
    assert first.checksum == migration.FIRST_VOCODER
    shutil.copytree(first.folder, "shipped/earlier/first")
    new_vocoder()
    assert open_bundle("vocoder").checksum != first.checksum
    assert_old_models_sound_as_they_did()


def test_model_whose_vocoder_is_gone_still_works_under_another_job_code(new_vocoder):
    def codes(threads):  # a job keeps its models, so other options make it load them again
        convert = Convert(model="converter-model", voices=("george",), threads=threads)
        return Restore(model="restorer-model", threads=threads).settings(), convert.settings()[0]

    before = codes(1)
    new_vocoder()
    with pytest.warns(TimbrelWarning, match="made for a vocoder"):
        assert all(old != new for old, new in zip(before, codes(2), strict=True))
        assert timbrel.Restorer("restorer-model")(timbrel.load("audio/ann/0.flac")).samples.any()


@pytest.mark.parametrize("name", ["restorer", "converter", "converter-live", "cotatron"])
def test_shipped_models_name_a_vocoder_that_is_shipped(name):
    model = open_bundle(name)
    assert model.vocoder().checksum == model.manifest.vocoder
