"""Floors under how the shipped models sound, on the example audio.

Each lies a little under today's score. Raise them when new weights ship.
"""

import numpy as np
import pytest
from helpers import EXAMPLES, SAID, at_rate

import timbrel
from timbrel.dsp import projection, voice
from timbrel.evaluation.identity import character_error_rate, transcribe
from timbrel.evaluation.sets import score_output
from timbrel.runtime.conversion import pitch
from timbrel.runtime.conversion.reference import sampled_voices
from timbrel.runtime.restoration import trust

FLOORS = {
    "vocoder": {"pesq": 4.1, "stoi": 0.99},
    "restorer": {
        "pesq": 2.22,
        "stoi": 0.965,
        "source": 0.9,
        "mos": 4.55,
        "correct": 0.95,
        "clean_pesq": 4.4,
    },
    "converter": {"target": 0.81, "mos": 4.25, "correct": 0.95},
    "converter-live": {"target": 0.81, "mos": 4.05, "correct": 0.95},
    "cotatron": {"target": 0.88, "mos": 4.1, "correct": 0.9},
}


def correct(output):
    """One less Whisper's character error rate."""
    text = transcribe(at_rate(output, 16000).samples, "openai/whisper-tiny")
    return 1 - character_error_rate(text, SAID)


def scores(model, speech):
    columns = FLOORS[model]
    if model == "vocoder":
        return score_output(timbrel.Vocoder()(timbrel.mel(speech)), speech, speech, None, columns)
    if model == "restorer":
        restorer = timbrel.Restorer()
        output = restorer(timbrel.load(EXAMPLES / "old-tape.mp3"))
        kept = score_output(restorer(speech), speech, speech, None, ["pesq"])["pesq"]
        found = score_output(output, speech, speech, None, columns) | {"clean_pesq": kept}
    else:
        converter = timbrel.Converter("george", model)
        if model == "converter-live":
            output = timbrel.Audio(np.concatenate([*converter.stream(24000).blocks(speech)]), 24000)
        else:
            output = converter(speech, SAID if converter.reads_text else None)
        found = score_output(
            output, speech, None, timbrel.load(sampled_voices()["george"]), columns
        )
    return found | {"correct": correct(output)}


def shortfalls(model, speech):
    found = scores(model, speech)
    return {name: found[name] for name, floor in FLOORS[model].items() if not found[name] >= floor}


@pytest.mark.parametrize("model", FLOORS)
def test_shipped_model_sounds_no_worse(speech, model):
    assert shortfalls(model, speech) == {}


@pytest.mark.parametrize(
    ("model", "module", "constant", "spoilt"),
    [
        ("vocoder", projection, "SPOILT_BINS", 25),
        ("restorer", trust, "SOUND_FRAME", (0.0, 0.01)),
        ("restorer", trust, "CLEAN_SPEECH", (0.99, 1.0)),
        ("converter", pitch, "LOWEST", np.log2(220)),
        ("converter", voice, "_FORMANTS", -voice._FORMANTS),
        ("cotatron", voice, "_FORMANTS", -voice._FORMANTS),
    ],
    ids=["projection", "keep-all", "keep-none", "pitch", "formants", "cotatron-formants"],
)
def test_spoiling_a_constant_falls_under_a_floor(
    speech, monkeypatch, model, module, constant, spoilt
):
    monkeypatch.setattr(module, constant, spoilt)
    assert shortfalls(model, speech)
