"""Every system's mel: the presets, users' own conventions, and noticing a wrong one."""

import numpy as np
import pytest
import torch
from helpers import at_rate, band_db, db, mel_error, noise, random_pieces, snr, tone
from scipy.ndimage import gaussian_filter

import timbrel
from timbrel import TimbrelError
from timbrel.dsp.conventions import ALIASES, mel_spec
from timbrel.dsp.melspec import PRESETS
from timbrel.world import synthesise

ODD = timbrel.convention("tacotron2", fft=2048, window=1100, hop=275, low_hz=40)
SHORT = timbrel.convention("tacotron2", rate=16000, fft=512, window=400, hop=160, bands=64)


@pytest.fixture(scope="module")
def opening(speech):
    return timbrel.Audio(speech.samples[:72000], speech.rate)


@pytest.mark.parametrize("spec", [*PRESETS.values(), ODD, SHORT], ids=lambda spec: spec.name)
def test_speech_comes_back_in_time_at_its_rate_and_length(vocoder, opening, spec):
    audio, original = vocoder(timbrel.mel(opening, spec)), at_rate(opening, spec.rate)
    assert (audio.rate, audio.samples.shape) == (original.rate, original.samples.shape)
    assert db(audio.samples) == pytest.approx(db(original.samples), abs=1.5)
    errors = [
        mel_error(timbrel.Audio(np.roll(audio.samples, shift), audio.rate), original)
        for shift in (0, -spec.rate // 250, spec.rate // 250)
    ]
    assert errors[0] == min(errors) < 0.2


@pytest.mark.parametrize(
    ("seed", "spec"), list(enumerate([*map(mel_spec, ["cosyvoice2", "espnet-24k"]), ODD]))
)
def test_any_blocks_give_the_whole_result_in_time(opening, seed, spec):
    values = timbrel.mel(opening, spec).values
    vocoder = timbrel.Vocoder(threads=1)
    stream, pieces, frames = vocoder.stream(spec), [], 0
    for block in random_pieces(values, seed, 9):
        pieces.append(stream.push(block))
        frames += block.shape[1]
        behind = spec.sample_count(frames) - sum(map(len, pieces))
        assert behind / stream.rate <= stream.latency + 1e-9
    whole = vocoder(timbrel.Mel(values, spec)).samples
    assert snr(np.concatenate([*pieces, stream.flush()]), whole) > 50


@pytest.mark.parametrize("preset", ["bigvgan-44k", "bigvgan-44k-256", "fastpitch-44k"])
def test_top_bands_are_rendered(vocoder, opening, preset):
    samples = at_rate(opening, 44100).samples + noise(132300, 0.003)
    made = vocoder(timbrel.mel(timbrel.Audio(samples, 44100), preset)).samples
    for low, high in [(12000, 16000), (16000, 20000)]:
        wanted = band_db(samples, 44100, low, high)
        assert band_db(made, 44100, low, high) == pytest.approx(wanted, abs=1.5)


@pytest.mark.parametrize(("count", "frames"), [(2687, 10), (2688, 11), (2816, 11)])
def test_zipvoice_rounds_its_frame_count(count, frames):
    assert (
        timbrel.mel(timbrel.Audio(noise(count, 0.1), 24000), "zipvoice").values.shape[1] == frames
    )


def test_presets_are_listed_and_their_names_may_be_typed_loosely(cli):
    listed = cli("presets").out
    assert all(name in listed for name in [*PRESETS, *ALIASES, "Chatterbox", "hop=480"])
    assert mel_spec(" CosyVoice 2") == mel_spec("cosyvoice_2") == PRESETS["cosyvoice2"]


def test_a_file_describes_a_convention(cli, opening, tmp_path):
    opening.save("in.wav")
    keys = "rate = 22050\nbands = 80\nlow_hz = 40\nhigh_hz = 8000\nfft = 2048\nwindow = 1100\n"
    (tmp_path / "mine.toml").write_text(f"{keys}hop = 275", "utf-8-sig")
    assert cli("mel", "in.wav", "--preset", "mine.toml", "-o", "a.npz").code == 0
    assert timbrel.load_mel("a.npz").spec == ODD
    (tmp_path / "mine.toml").write_text('extends = "hifigan"\nfft = 1920\nhop = 480\nrate = 24000')
    assert mel_spec("mine.toml") == PRESETS["cosyvoice2"]


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ("rate = 24000", "bands"),
        ('extends = "hifigan"\nhop_length = 300', "hop_length"),
        ('extends = "hifigan"\nhigh_hz = 12000', "high_hz"),
        ('extends = "hifigan"\nmean = [1, 2]', "one value each"),
        ('extends = "hifigan"\nmean = [[1], 2]', "mean"),
        ('extends = "hifigan"\ndeviation = 0', "over 0"),
        ('extends = "hifigan"\nbands = 512', "too narrow"),
        ('extends = "nothing"', "unknown preset"),
        ("rate: 24000", "TOML"),
    ],
)
def test_a_bad_description_is_an_error_that_names_the_cause(cli, phrase, tmp_path, keys, cause):
    phrase.save("in.wav")
    (tmp_path / "mine.toml").write_text(keys)
    ran = cli("mel", "in.wav", "--preset", "mine.toml", "-o", "a.npz")
    assert ran.failed_with("mine.toml", cause)


@pytest.mark.parametrize("stats", ["stats.npy", "feats_stats.npz", "-2.5,0.75"])
def test_standardised_mel_needs_its_statistics(cli, vocoder, opening, stats):
    values = timbrel.mel(opening, "espnet").values.T.astype(float)
    mean, deviation = (values.mean(0), values.std(0)) if "np" in stats else (-2.5, 0.75)
    np.save("stats.npy", [values.mean(0), values.std(0)])
    np.savez("feats_stats", count=len(values), sum=values.sum(0), sum_square=(values**2).sum(0))
    np.save("mel.npy", (values - mean) / deviation)
    command = ["vocode", "mel.npy", "--preset", "espnet", "-o", "out.wav"]
    assert cli(*command).failed_with("--stats")
    assert cli(*command, "--stats", "nothing").failed_with("no such file")
    assert cli(*command, "--stats", stats).code == 0
    assert snr(timbrel.load("out.wav").samples, vocoder(timbrel.Mel(values, "espnet")).samples) > 25


@pytest.mark.parametrize(
    ("true", "claimed"),
    [
        ("bigvgan-22k-full", "bigvgan-22k"),
        ("hifigan", "bigvgan-80"),
        ("bigvgan", "vocos"),
        ("espnet", "tacotron2"),
        ("cosyvoice3", "cosyvoice2"),
        ("zipvoice-raw", "zipvoice"),
        ("bigvgan-80", "coqui"),
        ("diffsinger", "bigvgan-44k"),
    ],
)
def test_wrong_preset_is_refused_with_the_names_that_fit(cli, vocoder, speech, true, claimed):
    np.save("mel.npy", values := timbrel.mel(speech, true).values)
    assert cli("vocode", "mel.npy", "--preset", claimed, "-o", "out.wav").failed_with(true)
    stream = vocoder.stream(claimed)
    with pytest.raises(TimbrelError, match="another preset"):
        list(map(stream.push, np.array_split(values, 30, axis=1)))
    assert timbrel.Mel(values, claimed, check=False).spec == mel_spec(claimed)


@pytest.mark.parametrize("preset", PRESETS)
def test_right_preset_is_never_refused(opening, preset):
    melody = 300 * 2 ** (np.repeat([0, 4, 7, 12], 40) / 12 + 0.03 * np.sin(np.arange(160) / 3))
    sung = synthesise(melody, np.tile(0.01 / np.arange(5, 518), (160, 1)), 24000, 0.01, 0.02)
    chord = sum(tone(hz, 24000, 30000) for hz in (262, 330, 415, 1109)) / 5
    sounds = [opening.samples, opening.samples + noise(72000, 0.03), sung, chord]
    for samples in [*sounds, np.zeros(9000), noise(30000, 0.3), np.sign(tone(100, 24000, 9000))]:
        values = timbrel.mel(timbrel.Audio(samples, 24000), preset).values
        for each in (values, gaussian_filter(values, 1.2), values[:, 10:40]):
            assert timbrel.Mel(each, preset).values.shape == each.shape


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float32, torch.float64])
def test_a_tensor_is_a_mel(vocoder, phrase, dtype):
    tensor = torch.tensor(timbrel.mel(phrase).values, dtype=dtype, requires_grad=True)[None] * 1
    values = tensor[0].detach().float().numpy()
    np.testing.assert_array_equal(timbrel.Mel(tensor, "vocos").values, values)
    np.testing.assert_array_equal(vocoder.stream().push(tensor), vocoder.stream().push(values))
