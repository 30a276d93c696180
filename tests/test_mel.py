import json

import numpy as np
import pytest
from helpers import noise, random_pieces, snr, tone

import timbrel
from timbrel import TimbrelError
from timbrel.dsp.framing import Framer, reflected
from timbrel.dsp.melspec import PRESETS, filter_bank
from timbrel.dsp.stft import istft, stft

# Sum of filter weights, frames, peak band, peak value, and the value of silence.
PUBLISHED = {
    "hifigan": (3.7137, 32, 26, 1.4278, -11.5129),
    "bigvgan-80": (3.7146, 32, 23, 1.3169, -11.5129),
    "bigvgan": (4.2641, 32, 29, 1.3272, -11.5129),
    "vocos": (503.8287, 33, 30, 5.2089, -16.1181),
    "tacotron2": (3.7137, 33, 26, 1.4278, -11.5129),
    "melgan": (3.7146, 32, 23, 0.5719, -5),
    "again-vc": (3.7146, 33, 23, 0.5719, -12),
    "cotatron": (3.7162, 32, 25, 0.5544, -5),
}


@pytest.mark.parametrize("name", PUBLISHED)
def test_preset_gives_the_published_values(name):
    weights, frames, band, peak, silence = PUBLISHED[name]
    spec = PRESETS[name]
    values = timbrel.mel(timbrel.Audio(tone(1000, spec.rate, 8192), spec.rate), name).values
    assert filter_bank(spec).sum() == pytest.approx(weights, abs=1e-3)
    assert values.shape == (spec.bands, frames)
    assert values[:, 16].argmax() == band
    assert values[band, 16] == pytest.approx(peak, abs=1e-3)
    quiet = timbrel.mel(timbrel.Audio(np.zeros(8192), spec.rate), name).values
    assert quiet == pytest.approx(silence, abs=1e-3)


@pytest.mark.parametrize("name", PRESETS)
def test_preset_agrees_with_librosa(name):
    import librosa

    spec = PRESETS[name]
    samples, length = noise(9000, 0.1) + tone(700, spec.rate, 9000), spec.window or spec.fft
    window = librosa.filters.get_window("hann", length, fftbins=not spec.symmetric)
    frames = {"n_fft": spec.fft, "hop_length": spec.hop, "win_length": length, "center": False}
    sizes = abs(librosa.stft(np.pad(samples, spec.pad, "reflect"), window=window, **frames))
    htk, edges = spec.scale == "htk", {"fmin": spec.low_hz, "fmax": spec.high_hz}
    layout = {"sr": spec.bank_rate or spec.rate, "n_fft": spec.fft, "n_mels": spec.bands}
    bank = librosa.filters.mel(**layout, **edges, htk=htk, norm=None if htk else "slaney")
    logs = np.log(bank @ sizes ** (1 + spec.power)) / spec.nepers_per_unit
    values = timbrel.mel(timbrel.Audio(samples, spec.rate), name).values
    wanted = (spec.gain * logs + spec.offset).clip(max=spec.limit or np.inf)
    np.testing.assert_allclose(values, wanted[:, : values.shape[1]], atol=0.02)


@pytest.mark.parametrize("size", [128, 512, 1024])
def test_inverse_stft_gives_the_signal_back_in_place(size):
    samples = noise(size * 8, 1, seed=size)
    again = istft(stft(samples, size))
    assert again.shape == samples.shape and again.dtype == np.float32
    assert snr(again[size:-size], samples[size:-size]) > 110


@pytest.mark.parametrize("seed", range(6))
def test_framing_in_blocks_equals_framing_the_whole(seed):
    samples, spec = noise(700 + 2311 * seed, 1, seed), PRESETS[("hifigan", "vocos")[seed % 2]]
    spans = map(Framer(), reflected(random_pieces(samples, seed, 900), spec))
    pieces = np.concatenate([stft(span) for span in spans if span is not None])
    np.testing.assert_allclose(pieces, stft(np.pad(samples, spec.pad, "reflect")), atol=1e-4)


def test_mel_file_carries_its_convention_and_length(phrase, tmp_path):
    made = timbrel.mel(phrase, "HiFiGAN")
    made.save(tmp_path / "a.npz")
    again = timbrel.load_mel(tmp_path / "a.npz")
    assert (again.spec, again.samples) == (PRESETS["hifigan"], 33075)
    np.testing.assert_array_equal(np.load(tmp_path / "a.npz")["mel"], made.values)
    with pytest.raises(TimbrelError, match="hifigan convention, not vocos"):
        timbrel.load_mel(tmp_path / "a.npz", "vocos")


def test_newer_mel_file_is_refused(tmp_path):
    np.savez(tmp_path / "a.npz", mel=np.zeros((100, 9)), timbrel=json.dumps({"format": 3}))
    with pytest.raises(TimbrelError, match="upgrade"):
        timbrel.load_mel(tmp_path / "a.npz")


@pytest.mark.parametrize(
    "change",
    [np.transpose, lambda a: a[None], lambda a: a.T[None], lambda a: a[None, None], np.float64],
)
def test_unambiguous_layouts_give_the_same_mel(phrase, change):
    values = timbrel.mel(phrase).values.astype(np.float16)
    np.testing.assert_array_equal(timbrel.Mel(change(values), "vocos").values, values)


@pytest.mark.parametrize(
    ("change", "preset", "cause"),
    [
        (lambda a: a, None, "--preset"),
        (lambda a: a[:80], "vocos", "100 bands"),
        (lambda a: np.where(a > 2, np.nan, a), "vocos", "non-finite"),
        (lambda a: np.stack([a, a]), "vocos", "(bands, frames)"),
        (lambda a: a.astype(int), "vocos", "floats"),
        (np.exp, "vocos", "linear"),
        (lambda a: a * 8.686 - 40, "vocos", "decibels"),
        (lambda a: (a - a.min()) / np.ptp(a), "vocos", "normalised"),
        (lambda a: a, "bigvgan", "another preset"),
        (lambda a: a.astype(object), "vocos", "not a NumPy"),
    ],
)
def test_bad_array_is_an_error_that_names_the_cause(cli, phrase, tmp_path, change, preset, cause):
    np.save("bad.npy", change(timbrel.mel(phrase).values))
    ran = cli("vocode", "bad.npy", "-o", "out.wav", *(["--preset", preset] if preset else []))
    assert ran.failed_with("bad.npy", cause)
    assert not (tmp_path / "out.wav").exists()


@pytest.mark.parametrize("other", [0, -1, 1])
def test_silent_or_inverted_channel_does_not_lose_the_speech(phrase, other):
    stereo = timbrel.Audio([phrase.samples, other * phrase.samples], phrase.rate)
    np.testing.assert_allclose(timbrel.mel(stereo).values, timbrel.mel(phrase).values, atol=1e-3)
