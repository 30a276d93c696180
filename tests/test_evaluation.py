import csv
import json
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, SAID, at_rate, noise
from voices import rumble, with_hum

import timbrel
from timbrel.degradations.filters import shape
from timbrel.evaluation import measures, perceptual
from timbrel.evaluation.measures import RATE
from timbrel.world import track_pitch


def buzz(hz):
    angles = 2 * np.pi * hz * np.arange(RATE) / RATE
    return (0.2 * sum(np.sin(k * angles) / k for k in range(1, 20))).astype(np.float32)


def test_pitch_errors_of_known_tracks():
    errors = measures.pitch_errors(
        np.array([103, 96, 0, 0, 50.0]), np.array([100, 100, 100, 0, 0.0])
    )
    assert errors == pytest.approx(
        {"f0_rmse": 12.5**0.5, "f0_ae_std": 0.5, "vuv_fpr": 1 / 2, "vuv_fnr": 1 / 3}
    )


def test_pitch_is_measured_in_hertz():
    assert measures.distances(buzz(210), buzz(200))["f0_rmse"] == pytest.approx(10, abs=0.7)
    unvoiced = measures.distances(noise(RATE, 0.1), buzz(200))
    assert unvoiced["vuv_fnr"] > 0.8


def test_cepstral_distortion_of_a_known_ripple_ignores_gain():
    linear = np.linspace(0, np.pi, 513)
    warped = linear + 2 * np.arctan(0.455 * np.sin(linear) / (1 - 0.455 * np.cos(linear)))
    rippled = 7 * np.exp(2 * 0.3 * np.cos(4 * warped))[None]
    distortion = measures.cepstral_distortion(rippled, np.ones((1, 513)))
    assert distortion == pytest.approx(10 / np.log(10) * np.sqrt(2) * 0.3, rel=1e-3)


def test_spectral_distances_of_known_gains():
    white = noise(4 * RATE, 0.1)
    halved = measures.spectral_distances(white / 2, white)
    assert halved == pytest.approx(
        {"lsd_low": 6.0206, "lsd_high": 6.0206, "mr_stft": 0.5 + np.log(2)}, abs=1e-3
    )
    dull = measures.spectral_distances(
        shape(white, RATE, lambda hz: np.where(hz > 5600, 0.1, 1)), white
    )
    assert dull["lsd_low"] < 0.2 and dull["lsd_high"] == pytest.approx(20, abs=0.5)


def test_listener_models_rank_clean_above_noisy(speech):
    clean = at_rate(speech, 16000).samples
    noisy = clean + noise(len(clean), 0.1)
    assert perceptual.pesq(clean, clean) == pytest.approx(4.644, abs=1e-3)
    assert perceptual.stoi(clean, clean) == pytest.approx(1)
    assert perceptual.pesq(noisy, clean) < 1.3 and perceptual.stoi(noisy, clean) < 0.85
    assert perceptual.dnsmos(clean)["dnsmos"] > perceptual.dnsmos(noisy)["dnsmos"] + 0.8
    assert perceptual.pesq(clean, 0 * clean) is None and perceptual.stoi(clean, 0 * clean) is None


def test_command_pairs_files_by_name_and_writes_each_format(cli, speech):
    speech.save("made/=sum.wav")
    speech.save("true/=SUM.flac")
    command = ("eval", "made", "--reference", "true")
    mean = json.loads(cli(*command, "--format", "json").out)["mean"]
    assert (mean["mcd"], mean["lsd_low"], mean["f0_rmse"], mean["vuv_fnr"]) == (0, 0, 0, 0)
    assert cli(*command, "-o", "scores.csv").code == 0
    with Path("scores.csv").open() as file:
        assert [row["file"] for row in csv.DictReader(file)] == ["./=sum.wav", "mean"]
    assert cli("eval", "made").out.split()[:2] == ["file", "dnsmos"]

    timbrel.Audio(speech.samples[:24000], 24000).save("made/=sum.wav", overwrite=True)
    assert cli(*command).failed_with("lasts 1.00 s")
    speech.save("made/orphan.wav")
    assert cli(*command).failed_with("orphan.wav", "0 files")


def test_eval_scores_the_voice_and_the_words(cli, speech):
    speech.save("made/same.wav")
    timbrel.Converter("michael")(speech).save("made/other.wav")
    speech.save("voice.wav")
    options = "--voice", "voice.wav", "--words", "--whisper", "openai/whisper-tiny"
    assert "--words needs" in cli("eval", "made/same.wav", *options).err
    Path("made/same.txt").write_text(SAID)
    Path("made/other.txt").write_text("Quite unlike anything that was spoken, really.")
    scores = json.loads(cli("eval", "made", *options, "--format", "json").out)["files"]
    same, other = scores["same.wav"], scores["other.wav"]
    assert same["similarity"] == pytest.approx(1, abs=1e-3) and other["similarity"] < 0.8
    assert same["cer"] < 0.1 and other["cer"] > 0.5


def test_eval_gives_distill_mos_on_a_console_that_lacks_a_names_letters(cli, speech):
    speech.save("made/чисто.wav")
    timbrel.degrade(speech, "clip,hiss,telephone").save("made/worn.wav")
    ran = subprocess.run(
        [*COMMAND, "eval", "made", "--format", "csv"],
        env=os.environ | {"PYTHONIOENCODING": "cp1252"},
        capture_output=True,
        encoding="cp1252",
    )
    assert (ran.returncode, ran.stderr) == (0, "")
    worn, clean, _ = csv.DictReader(ran.stdout.splitlines())
    assert clean["file"].startswith(r"\u0447") and float(clean["mos"]) > 4 > 3 > float(worn["mos"])


@pytest.mark.parametrize("seed", range(3))
def test_room_noise_has_no_pitch(seed):
    assert np.mean(track_pitch(rumble(96000, 0.01, seed), 24000, 0.005, leap=0.15) > 0) < 0.25


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_is_not_taken_for_the_pitch(speech, mains_hz):
    humming = with_hum(speech, mains_hz)
    found, own = (track_pitch(each.samples, each.rate, 0.01) for each in (humming, speech))
    assert np.mean(abs(found - own)[own > 0] < 5) > 0.75
    assert np.mean(found[own == 0] > 0) < 0.25
