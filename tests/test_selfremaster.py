import shutil
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch.nn.utils import parameters_to_vector

import timbrel
from timbrel import TimbrelError, adaptation
from timbrel.bundle import open_bundle
from timbrel.models.discriminators import Discriminators
from timbrel.models.kinds import build_network
from timbrel.training.checkpoints.weights import starting_discriminator
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.sampler import Data, Sampler, clips_of
from timbrel.training.engine import loop
from timbrel.training.engine.trainer import Trainer
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.registry import build_task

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
    sampler = Sampler(clips_of([Corpus(corpus)]))
    task, network = (
        build_task(recipe),
        build_network(recipe.network, recipe.conventions[0]),
    )
    task.progress = progress
    batch = task.batch(Data(sampler, clean=sampler), np.random.default_rng(0))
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
    recipe = load_recipe(tiny(tmp_path)).model_copy(
        update={"mode": mode, "losses": {"spectrum": 1}}
    )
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
    monkeypatch.setattr(adaptation, "_mos", lambda *arguments: next(scores))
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


def test_interrupted_adapt_goes_on_and_unmaps_what_it_deletes(cli, archive, phrase, monkeypatch):
    monkeypatch.setattr(adaptation, "_mos", lambda *arguments: 3)
    monkeypatch.setattr(adaptation, "export_run", lambda *arguments, blend: None)
    phrase.save("clean/a.wav")
    steps, advance, rmtree, maps = [], Trainer.advance, shutil.rmtree, Path("/proc/self/maps")

    def spy(trainer, batch, progress):
        steps.append(trainer.step)
        trainer.seconds += 400
        return advance(trainer, batch, progress)

    def strict_rmtree(folder, *arguments, **options):  # as on Windows
        assert not maps.exists() or str(Path(folder).resolve()) not in maps.read_text()
        rmtree(folder, *arguments, **options)

    monkeypatch.setattr(Trainer, "advance", spy)
    monkeypatch.setattr(shutil, "rmtree", strict_rmtree)
    command = "adapt", archive, "-o", "mine", "--minutes", 10, "--clean", "clean"
    with monkeypatch.context() as patched:
        pressed = SimpleNamespace(is_set=lambda: True)
        patched.setattr(loop, "_stop_requests", lambda: nullcontext(pressed))
        ran = cli(*command)
    assert ran.code != 0 and "the same command goes on" in ran.err and not Path("mine").exists()
    assert cli(*command).code == 0 and steps == [0, 1]
    assert open_bundle("mine") and not Path("mine.unfinished").exists()


@pytest.mark.parametrize(
    ("recipe", "init", "trained"),
    [
        ("restorer-dual", "restorer", True),
        ("restorer-finetune", "restorer", True),
        ("restorer-gpu", "restorer", False),  # its discriminator is wider
        ("converter", "converter", False),
    ],
)
def test_a_run_starts_against_the_discriminator_that_its_model_has(recipe, init, trained):
    fresh = Discriminators(load_recipe(recipe).adversarial.discriminators)
    before = parameters_to_vector(fresh.parameters())
    fresh.load_state_dict(starting_discriminator(init, fresh))
    assert before.equal(parameters_to_vector(fresh.parameters())) != trained
