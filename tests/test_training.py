import copy
import errno
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import torch
from helpers import COMMAND
from tiny import TINY, assert_same_state, tiny

import timbrel
from timbrel import TimbrelError
from timbrel.bundle import open_bundle
from timbrel.training.checkpoints.checkpoint import load_checkpoint
from timbrel.training.engine.hardware import Hardware
from timbrel.training.engine.loop import Budget, train
from timbrel.training.recipe import Recipe, load_recipe
from timbrel.training.tasks.base import Outcome

CPU = Hardware("cpu", "fp32")


@pytest.mark.parametrize("name", [name for name in TINY if name != "converter"])
def test_each_kind_trains_resumes_exports_and_runs(cli, corpus, phrase, tmp_path, name):
    command = (
        "train",
        tiny(name, tmp_path),
        "--data",
        corpus,
        "--noise",
        corpus,
        "--device",
        "cpu",
    )
    assert cli(*command, "-o", "whole", "--steps", 4).code == 0
    assert cli(*command, "-o", "broken", "--steps", 2).code == 0
    assert "step 4" in cli(*command, "-o", "broken", "--steps", 4).err
    assert_same_state("whole", "broken")
    assert list(Path("whole/tensorboard").iterdir())

    assert cli("export", "whole", "-o", "mine").code == 0
    assert str(Path(timbrel.__file__).parent).encode() not in Path("mine/graph.onnx").read_bytes()
    phrase.save("in.wav")
    if name == "restorer":
        assert open_bundle("mine").vocoder().checksum == open_bundle("vocoder").checksum
    job = "restore" if name == "restorer" else "resynth"
    assert cli(job, "in.wav", "-o", "out.wav", "--model", "mine").code == 0
    assert timbrel.load("out.wav").duration == pytest.approx(phrase.duration, abs=1e-4)
    if name.startswith("avocodo"):
        assert cli("plot", "in.wav", "--show", "stages", "--model", "mine").code == 0
    assert "4 steps" in cli("models", "mine").out


@pytest.mark.parametrize(
    ("name", "loss"),
    [
        ("restorer", "log"),
        ("vocoder", "pitch"),
        ("vocoder-distil", "controls"),
        ("lightvoc-paper", "mel"),
        ("avocodo-v2-paper", "mel"),
    ],
)
def test_held_out_loss_falls(corpus, tmp_path, name, loss):
    recipe, reports = load_recipe(tiny(name, tmp_path)).model_copy(update={"adversarial": None}), []
    for steps in (1, 40):
        train(recipe, [corpus], tmp_path / "run", budget=Budget(steps), on_report=reports.append)
    first, last = (report.losses[loss] for report in reports if report.held_out)
    assert last < 0.93 * first


def test_init_fine_tunes_the_shipped_vocoder_on_predicted_mels(cli, phrase, tmp_path):
    phrase.save("audio/a.wav")
    timbrel.mel(phrase, "hifigan").save("mels/a.npy")
    cli("corpus", "audio", "--mels", "mels", "--preset", "hifigan", "-o", "pairs")
    ran = cli(
        "train",
        "vocoder-finetune",
        "--data",
        "pairs",
        "-o",
        "run",
        "--init",
        "vocoder",
        "--steps",
        1,
    )
    assert ran.code == 0 and float(ran.err.split("pitch ")[1].split(",")[0]) < 3  # untrained: 5.4
    assert load_checkpoint(Path("run"))["recipe"]["data"]["presets"] == {"hifigan": 1}
    ran = cli("train", "avocodo-v2-paper", "--data", "pairs", "-o", "other", "--init", "vocoder")
    assert ran.failed_with("not the one in the recipe")


@pytest.mark.parametrize("preset", ["cosyvoice2", "espnet-24k"])
def test_fine_tuning_takes_other_frames_and_standardised_mels(cli, speech, preset):
    spec = timbrel.convention(preset, "-4,2")
    speech.save("audio/a.wav")
    timbrel.mel(speech, spec).save("mels/a.npy")
    cli("corpus", "audio", "--mels", "mels", "--preset", preset, "--stats=-4,2", "-o", "pairs")
    options = "--data", "pairs", "-o", "run", "--init", "vocoder", "--steps", 1
    ran = cli("train", "vocoder-finetune", *options)
    losses = dict(each.split() for each in ran.err.strip().split("held out: ")[1].split(", "))
    assert float(losses["pitch"]) < 3.5 and float(losses["sharpening"]) < 0.02  # so all lines up
    assert Recipe(**load_checkpoint(Path("run"))["recipe"]).conventions == [spec]
    assert cli("train", "avocodo-v2-paper", "--data", "pairs", "-o", "other").failed_with("hop")


def test_minutes_fit_the_schedule_to_the_clock(corpus, tmp_path):
    recipe = load_recipe(tiny("avocodo-v2-paper", tmp_path))
    trainer = train(recipe, [corpus], tmp_path / "run", budget=Budget(minutes=0.005), hardware=CPU)
    assert trainer.seconds >= 0.3 and trainer.step < recipe.schedule.steps / 1000
    assert Budget(minutes=0.01).progress(trainer) == pytest.approx(trainer.seconds / 0.6)


def test_it_never_restarts_silently(cli, corpus, tmp_path):
    command = ("--data", corpus, "-o", "run", "--steps", 1)
    assert cli("train", tiny("avocodo-v2-paper", tmp_path), *command).code == 0
    assert cli("train", tiny("vocoder", tmp_path), *command).failed_with("other settings (recipe)")
    Path("run/checkpoint.pt").write_bytes(Path("run/checkpoint.pt").read_bytes()[:999])
    assert cli("train", tiny("avocodo-v2-paper", tmp_path), *command).failed_with("damaged")
    Path("run/checkpoint.pt").unlink()
    assert cli("train", tiny("avocodo-v2-paper", tmp_path), *command).failed_with("no checkpoint")


def test_non_finite_loss_stops_the_run_and_spares_the_checkpoint(corpus, tmp_path):
    recipe = load_recipe(tiny("avocodo-v2-paper", tmp_path)).model_copy(
        update={"losses": {"mel": 1e39}}
    )
    with pytest.raises(TimbrelError, match="not finite"):
        train(recipe, [corpus], tmp_path / "run", budget=Budget(3), hardware=CPU, save_every_s=0)
    weights = load_checkpoint(tmp_path / "run")["generator"]["weights"]
    assert all(tensor.isfinite().all() for tensor in weights.values())


def test_full_disk_leaves_a_checkpoint_to_go_on_from(cli, corpus, tmp_path, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, "No space left on device")

    command = (
        "train",
        tiny("avocodo-v2-paper", tmp_path),
        "--data",
        corpus,
        "-o",
        "run",
        "--steps",
    )
    cli(*command, 1)
    with monkeypatch.context() as patched:
        patched.setattr("os.fsync", full)
        assert cli(*command, 3).failed_with("No space")
    assert load_checkpoint(Path("run"))["step"] == 1
    assert "step 3" in cli(*command, 3).err


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("stop", ["SIGINT", "SIGKILL"])
def test_stopped_run_goes_on_to_the_same_weights(cli, corpus, tmp_path, stop):
    recipe = tiny("avocodo-v2-paper", tmp_path)
    command = ["train", recipe, "--data", str(corpus), "--device", "cpu", "--threads", "1"]
    with subprocess.Popen(
        [*COMMAND, *command, "-o", "run", "--save-every", "0"], stderr=subprocess.PIPE
    ) as process:
        while b"step 2," not in (line := process.stderr.readline()):
            assert line
        process.send_signal(getattr(signal, stop))
        assert b"Traceback" not in process.stderr.read()
    steps = load_checkpoint(Path("run"))["step"] + 2
    for run in ("run", "unbroken"):
        assert cli(*command, "-o", run, "--steps", steps).code == 0
    assert_same_state("run", "unbroken")


REPLICA = """
import os, sys, torch
sys.modules["av"] = None  # training needs no decoder
from pathlib import Path
from timbrel.training.engine import loop
from timbrel.training.engine import trainer
from timbrel.training.recipe import Recipe, load_recipe

seen, advance = [], trainer.Trainer.advance
def spy(self, batch, progress):
    seen.append(batch["samples"])
    return advance(self, batch, progress)
trainer.Trainer.advance = spy
done = loop.train(load_recipe("tiny.toml"), [Path(sys.argv[1])], Path("run"), budget=loop.Budget(3),
                  hardware=loop.Hardware("cpu"))
weights = [learner.module.state_dict() for learner in (done.generator, done.discriminator)]
torch.save({"seen": seen, "weights": weights}, os.environ["RANK"] + ".pt")
"""


def test_replicas_stay_equal_and_see_different_data(corpus, tmp_path):
    tiny(
        "avocodo-v2-paper", tmp_path
    )  # its lower-rate heads go unused by MRSD, which DDP must allow
    (tmp_path / "replica.py").write_text(REPLICA)
    launch = [
        "--nproc-per-node=2",
        "--rdzv-backend=c10d",
        "--rdzv-endpoint=127.0.0.1:0",
        "--local-addr=127.0.0.1",
    ]
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *launch, "replica.py", corpus],
        cwd=tmp_path,
        env=os.environ | ({"GLOO_SOCKET_IFNAME": "lo"} if sys.platform == "linux" else {}),
        check=True,
        timeout=200,
    )
    first, second = (torch.load(tmp_path / f"{rank}.pt") for rank in range(2))
    torch.testing.assert_close(first["weights"], second["weights"], rtol=0, atol=0)
    assert not any(map(torch.equal, first["seen"], second["seen"]))
    assert load_checkpoint(tmp_path / "run")["step"] == 3


@pytest.mark.parametrize(
    ("asked", "device", "cores", "count"),
    [(None, "cpu", 16, 0), (None, "cuda", 16, 15), (None, "cuda", 4, 3), (0, "cuda", 16, 0)],
)
def test_a_gpu_is_fed_by_the_spare_cores(monkeypatch, asked, device, cores, count):
    monkeypatch.setattr("timbrel.training.engine.hardware.core_count", lambda: cores)
    assert Hardware(loaders=asked).loader_count(torch.device(device)) == count


def test_feature_matching_compares_features_of_one_discriminator(corpus, tmp_path):
    """Identical signals have identical features, however far the update moved the weights."""
    recipe = load_recipe(tiny("restorer", tmp_path))
    trainer = train(recipe, [corpus], tmp_path / "run", budget=Budget(1), hardware=CPU)
    real = torch.randn(3, 48, 100)
    fake = torch.cat([real[:2], torch.randn(1, 48, 100)])
    before = copy.deepcopy(trainer.discriminator.module.state_dict())
    outcome = Outcome({}, [real], [fake], unpaired=1)
    assert trainer._adversarial_step(trainer.discriminator, outcome)["features"] < 1e-6
    after = trainer.discriminator.module.state_dict()
    assert any((after[name] - before[name]).abs().max() > 1e-3 for name in before)


def test_a_run_as_init_hands_on_its_discriminator(corpus, tmp_path):
    recipe, first = load_recipe(tiny("restorer", tmp_path)), tmp_path / "first"
    taught = train(recipe, [corpus], first, budget=Budget(2), hardware=CPU).discriminator
    later = recipe.adversarial.model_copy(update={"start": 1})
    recipe = recipe.model_copy(update={"adversarial": later, "seed": 9})
    second = train(recipe, [corpus], tmp_path / "second", init=str(first), budget=Budget(1))
    torch.testing.assert_close(second.discriminator.module.state_dict(), taught.module.state_dict())


@pytest.mark.parametrize("name", ["restorer", "vocoder"])
def test_fine_tuning_takes_the_size_of_the_model_that_it_starts_from(corpus, tmp_path, name):
    small = load_recipe(tiny(name, tmp_path))
    train(small, [corpus], tmp_path / "first", budget=Budget(1), hardware=CPU)
    recipe = load_recipe(f"{name}-finetune").model_copy(update={"data": small.data})
    for steps, init in ((1, str(tmp_path / "first")), (2, None)):
        trainer = train(recipe, [corpus], tmp_path / "second", init=init, budget=Budget(steps))
        assert (trainer.step, trainer.recipe.network) == (steps, small.network)
