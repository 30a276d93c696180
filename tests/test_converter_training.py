from pathlib import Path

import numpy as np
import pytest
import torch
from helpers import SAID

import timbrel
from timbrel.runtime.conversion import alignment
from timbrel.training.checkpoints.weights import starting_point
from timbrel.training.data.prepare import prepare_corpus
from timbrel.training.probes.probe import fitted

ADVERSARIAL = 'adversarial = {start = 0, discriminators = [{kind = "mel-patch", channels = 4}]}'
COTATRON = (
    """text_width = 8, voice_width = 8, decoder = [8, 8], residual_channels = [2, 2, 2, 2, 2, 2]"""
)
TACOTRON = """aligner = {kind = "tacotron", width = 8, prenet = 8, attention = 8, speaker = 8, \
speaker_channels = [2, 2, 2, 2, 2, 2]}"""
STAGES = {
    "again-vc-paper": {"again-vc-paper": "network = {width = 8, blocks = 1}"},
    "converter": {"converter": f"network = {{width = 32, blocks = 1}}\n{ADVERSARIAL}"},
    "converter-live": {"converter-live": "network = {width = 32, blocks = 1}"},
    "cotatron-paper": dict.fromkeys(
        ["cotatron-aligner-paper", "cotatron-paper"], f"network = {{{COTATRON}, {TACOTRON}}}"
    ),
    "cotatron": {
        "cotatron-aligner": f"network = {{{COTATRON}}}",
        "cotatron-finetune": f"network = {{{COTATRON}}}\n{ADVERSARIAL}",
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
    monkeypatch.setattr(
        alignment.TranscriptCursor, "_check", lambda *arguments: None
    )  # it is untrained
    voice, text = ("ann", "some words") if "cotatron" in kind else (phrase, None)
    converted = timbrel.Converter(voice, "mine")(phrase, text)
    assert converted.duration == pytest.approx(phrase.duration, abs=1e-4)
    if kind == "converter-live":
        assert timbrel.Converter(voice, "mine").stream(24000).push(phrase.samples).any()


def test_blended_model_lies_halfway_to_where_its_run_began(cli, speakers):
    Path("tiny.toml").write_text(
        'extends = "converter"\ndata.batch = 2\nschedule.warm_up_steps = 0'
    )
    command = "train", "tiny.toml", "--data", speakers, "--init", "converter", "--steps", 1
    assert cli(*command, "-o", "run").code == 0
    assert cli("export", "run", "-o", "mine", "--blend", "vocoder").failed_with("--blend vocoder")
    assert cli("export", "run", "-o", "mine", "--blend", "converter").code == 0
    first, last, blend = (
        starting_point(each)[0]["decoder.head.weight"].float()
        for each in ("converter", "run", "mine")
    )
    assert (blend - (first + last) / 2).norm() < 0.1 * (first - last).norm()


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
    assert figures.get("speaker") == {"converter": 1, "cotatron": None}[model]


def test_probe_finds_a_speaker_in_a_code_of_small_spread():
    torch.manual_seed(0)
    speakers = [0, 1] * 8
    items = [0.5 + 1e-4 * (torch.randn(8, 4) + 4 * each) for each in speakers]
    standardised, raw = (fitted(items, speakers, 8, 15, each) for each in (False, True))
    assert list(map(standardised, items)) == speakers
    assert len(set(map(raw, items))) == 1


def test_probe_passes_over_a_clip_that_is_too_short_for_a_voice(cli, speech, phrase):
    word = np.insert(phrase.samples[8000:20000], 6000, np.zeros(18000))
    for number in range(4):
        timbrel.Audio(word, phrase.rate).save(f"audio/ann/{number}.wav")
        timbrel.Audio(speech.samples, 19000).save(f"audio/bob/{number}.wav")
    assert cli("corpus", "audio", "-o", "corpus").code == 0
    assert "converted" in cli("probe", "--data", "corpus", "--steps", 10).out


def test_cotatron_says_which_clips_it_leaves_out(cli, speech, phrase):
    long = timbrel.Audio(np.tile(speech.samples, 3), speech.rate)
    for name, audio in {"short": speech, "long": long, "mute": phrase}.items():
        audio.save(f"ann/{name}.wav")
        Path(f"ann/{name}.txt").write_text(SAID * (name != "mute"))
    assert cli("corpus", "ann", "-o", "corpus").code == 0
    command = "train", "cotatron-voices", "--data", "corpus", "--init", "cotatron", "--steps", 1
    said = cli(*command, "-o", "run").err
    assert "1 are over 10.0 s long" in said and "1 have no transcript" in said
