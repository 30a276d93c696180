from pathlib import Path

import numpy as np
import pytest
import torch

import timbrel
from timbrel import TimbrelError, adaptation
from timbrel.bundle import open_bundle
from timbrel.models.kinds import build_network
from timbrel.training.corpus import Corpus
from timbrel.training.crops import clips_of, split
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.table import build_task

PARTS = ("analysis", "channel_features", "channel")


def tiny(folder, base="selfremaster-paper", more=""):
    (path := folder / "tiny.toml").write_text(
        f'extends = "{base}"\n{more}\nnetwork.width = 2\nnetwork.blocks = 1\n'
        "data.batch = 2\ndata.frames = 64"
    )
    return str(path)


def reached(recipe, corpus, progress=0.0):
    """For each loss, the modules that its gradient reaches."""
    torch.manual_seed(0)
    crops = split(clips_of([Corpus(corpus)]))[0]
    task, network = (
        build_task(recipe, None, crops),
        build_network(recipe.network, recipe.conventions[0]),
    )
    task.progress = progress
    batch = task.batch(crops, np.random.default_rng(0))
    losses = task.run(network, {key: torch.from_numpy(rows) for key, rows in batch.items()}).losses
    found = {}
    for name in set(losses) & {"log_spectrum", "speech"}:
        network.zero_grad()
        losses[name].backward(retain_graph=True)
        found[name] = {
            part
            for part in PARTS
            if any(w.grad is not None and w.grad.any() for w in getattr(network, part).parameters())
        }
    assert all(weight.grad is None for weight in task.vocoder.network.parameters())
    return found


@pytest.mark.parametrize(
    ("mode", "progress", "expected"),
    [
        ("basic", 0, {"log_spectrum": set(PARTS)}),
        ("dual", 0, {"log_spectrum": set(PARTS), "speech": {"analysis"}}),
        ("pretraining", 0, {"log_spectrum": set(PARTS), "speech": {"analysis"}}),
        ("stepwise", 0.2, {"log_spectrum": {"channel_features", "channel"}}),
        ("stepwise", 0.8, {"log_spectrum": {"analysis"}}),
    ],
)
def test_each_loss_reaches_its_own_modules(corpus, tmp_path, mode, progress, expected):
    recipe = load_recipe(tiny(tmp_path)).model_copy(update={"mode": mode})
    assert reached(recipe, corpus, progress) == expected


@pytest.mark.parametrize("features", ["false", "true"], ids=["mel", "source-filter"])
def test_paper_model_trains_exports_and_restores(cli, corpus, phrase, tmp_path, features):
    recipe = tiny(tmp_path, more=f"network.source_filter = {features}")
    command = "train", recipe, "--data", corpus, "-o", "run", "--steps", 1
    assert cli(*command).failed_with("--clean")
    assert cli(*command, "--clean", corpus).code == cli("export", "run", "-o", "mine").code == 0
    restored = timbrel.Restorer("mine")(phrase)
    assert restored.duration == phrase.duration and restored.samples.any()


@pytest.fixture
def archive(speech, tmp_path):
    for number in range(int(22 // speech.duration) + 1):
        timbrel.degrade(speech, "horn").save(tmp_path / f"archive/{number}.flac")
    return tmp_path / "archive"


@pytest.mark.parametrize("after", [3.1, 2.9])
def test_adapt_hands_back_only_a_better_model(cli, archive, phrase, monkeypatch, after):
    scores = iter([2.0, 3.0, after])
    monkeypatch.setattr(adaptation, "_dnsmos", lambda *arguments: next(scores))
    if after < 3:  # that model is thrown away, and making it is slow
        monkeypatch.setattr(adaptation, "export_run", lambda *arguments, blend: None)
    (archive / "broken.wav").write_bytes(b"RIFF")
    phrase.save("clean/a.wav")
    ran = cli("adapt", archive, "-o", "mine", "--minutes", 0.001, "--clean", "clean")
    assert (
        ran.code == 0
        and "broken.wav" in ran.err
        and f"3.00 restored before adapting, {after}" in ran.err
    )
    changed = open_bundle("mine").manifest.checksums != open_bundle("restorer").manifest.checksums
    assert changed == (after > 3)
    assert timbrel.Restorer("mine")(phrase).duration == phrase.duration
    assert not any(map(Path.is_dir, Path("mine").iterdir()))


def test_adapt_refuses_too_little_audio_and_leaves_nothing(phrase, tmp_path):
    phrase.save(tmp_path / "short.wav")
    with pytest.raises(TimbrelError, match="20 s of audio"):
        timbrel.adapt(tmp_path / "short.wav", tmp_path / "mine")
    assert [path.name for path in tmp_path.iterdir()] == ["short.wav"]
