from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SAID

import timbrel
from timbrel.models.kinds import build_network
from timbrel.runtime import transcribed
from timbrel.training.checkpoint import load_checkpoint
from timbrel.training.corpus import Corpus
from timbrel.training.crops import Crops, clips_of
from timbrel.training.feed import Feed
from timbrel.training.prepare import prepare_corpus
from timbrel.training.recipe import load_recipe
from timbrel.training.tasks.table import build_task

JUDGE = 'adversarial.discriminators = [{kind = "mel-patch", channels = 4}]'
COTATRON = (
    """text_width = 8, voice_width = 8, decoder = [8, 8], residual_channels = [2, 2, 2, 2, 2, 2]"""
)
TACOTRON = """aligner = {kind = "tacotron", width = 8, prenet = 8, attention = 8, speaker = 8, \
speaker_channels = [2, 2, 2, 2, 2, 2]}"""
STAGES = {
    "again-vc-paper": {"again-vc-paper": "network = {width = 8, blocks = 1}"},
    "converter": {
        "converter-voiceprint": "network = {width = 32, blocks = 1}",
        "converter-likeness": f"network = {{width = 32, blocks = 1}}\n{JUDGE}",
    },
    "cotatron-paper": dict.fromkeys(
        ["cotatron-aligner-paper", "cotatron-paper"], f"network = {{{COTATRON}, {TACOTRON}}}"
    ),
    "cotatron": {
        "cotatron-aligner": f"network = {{{COTATRON}}}",
        "cotatron-likeness": f"network = {{{COTATRON}}}\n{JUDGE}",
    },
}


@pytest.fixture(scope="module")
def speakers(speech, tmp_path_factory):
    folder = tmp_path_factory.mktemp("speakers")
    for name, rate in (("Ann", 24000), ("Bob", 19000)):
        for number in range(4):
            timbrel.Audio(speech.samples, rate).save(path := folder / f"audio/{name}/{number}.wav")
            path.with_suffix(".txt").write_text(SAID)
    prepare_corpus([folder / "audio"], folder / "corpus")
    return folder / "corpus"


@pytest.mark.parametrize("kind", STAGES)
def test_each_converter_trains_exports_and_converts(cli, speakers, phrase, monkeypatch, kind):
    start = ()
    for stage, changes in STAGES[kind].items():
        Path("tiny.toml").write_text(f'extends = "{stage}"\ndata.batch = 2\n{changes}')
        ran = cli("train", "tiny.toml", "--data", speakers, "-o", stage, "--steps", 1, *start)
        assert ran.code == 0, ran.err
        start = "--init", stage
    assert cli("export", stage, "-o", "mine").code == 0
    monkeypatch.setattr(transcribed.Reading, "_check", lambda *arguments: None)  # it is untrained
    voice, text = ("ann", "some words") if "cotatron" in kind else (phrase, None)
    converted = timbrel.Converter(voice, "mine")(phrase, text)
    assert converted.duration == pytest.approx(phrase.duration, abs=1e-4)


@pytest.mark.parametrize(
    ("stage", "loss", "reaches_encoder"),
    [("voiceprint", "speaker", True), ("likeness", "speaker", True), ("likeness", "voice", False)],
)
def test_speaker_encoder_and_converter_never_share_a_loss(speakers, stage, loss, reaches_encoder):
    Path("tiny.toml").write_text(f'extends = "converter-{stage}"\ndata.batch = 3')
    task = build_task(recipe := load_recipe("tiny.toml"))
    torch.manual_seed(0)
    network = build_network(recipe.network, recipe.conventions[0])
    task.run(network, Feed(task, Crops(clips_of([Corpus(speakers)])), 0)[0]).losses[loss].backward()
    reached = [name for name, each in network.named_parameters() if each.grad is not None]
    assert {name.startswith("voiceprint.") for name in reached} == {reaches_encoder}


def test_speaker_losses_need_a_speaker_encoder(cli, speakers):
    Path("none.toml").write_text('extends = "converter-likeness"\nnetwork.voiceprint = 0')
    assert cli("train", "none.toml", "--data", speakers, "-o", "run").failed_with("voiceprint")


def test_cotatron_converts_from_strangers_without_gaining_their_voices(cli, speakers, speech):
    speech.save("own/Cy/0.wav")
    Path("own/Cy/0.txt").write_text(SAID)
    prepare_corpus([Path("own")], Path("cy"))
    Path("tiny.toml").write_text('extends = "cotatron-likeness"\ndata.batch = 2')
    command = "train", "tiny.toml", "--data", "cy", "--init", "cotatron", "--steps", 1
    assert (
        cli(*command, "-o", "run", "--clean", speakers).code
        == cli(*command, "-o", "alone").code
        == 0
    )
    taught, alone = (load_checkpoint(Path(run)) for run in ("run", "alone"))
    assert list(taught["recipe"]["network"]["voices"]) == ["Cy"]
    assert not torch.equal(*(each["average"]["decoder.head.weight"] for each in (taught, alone)))


def test_added_voices_leave_the_others_as_they_were(cli, speakers, speech):
    command = "train", "cotatron-voices", "--data", speakers, "-o", "run", "--steps", 2
    assert cli(*command).failed_with("--init")
    assert cli(*command, "--init", "cotatron").code == cli("export", "run", "-o", "mine").code == 0
    assert {"Ann", "Bob", "george"} < set(cli("voices", "--model", "mine").out.split())
    before, after = (
        timbrel.Converter("george", each)(speech, SAID) for each in ("cotatron", "mine")
    )
    np.testing.assert_allclose(before.samples, after.samples, atol=1e-4)


@pytest.mark.parametrize(("model", "view"), [("converter", "code"), ("cotatron", "text")])
def test_probe_tells_speakers_apart_by_their_mels(cli, speakers, model, view):
    lines = cli("probe", "--model", model, "--data", speakers, "--steps", 15).out.splitlines()
    figures = {name: float(value) for name, value in map(str.split, lines)}
    assert (figures["chance"], figures["mel"]) == (0.5, 1) and view in figures
