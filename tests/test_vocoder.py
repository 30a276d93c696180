import json
import shutil

import numpy as np
import pytest
import soxr
from helpers import at_rate, band_db, db, mel_error, noise, random_pieces, snr
from scipy.signal import welch
from voices import with_hum

import timbrel
from timbrel import TimbrelError
from timbrel.bundle import SHIPPED
from timbrel.dsp.logmel import NATIVE, common_input, from_preset
from timbrel.dsp.projection import FITTED_STEPS
from timbrel.dsp.stft import stft
from timbrel.world import track_pitch


@pytest.mark.parametrize("preset", ["vocos", "hifigan", "tacotron2", "bigvgan"])
def test_each_convention_gives_the_speech_back_in_time(vocoder, speech, preset):
    mel = timbrel.mel(speech, preset)
    audio, original = vocoder(mel), at_rate(speech, mel.spec.rate)
    assert (audio.rate, audio.samples.shape) == (original.rate, original.samples.shape)
    assert db(audio.samples) == pytest.approx(db(original.samples), abs=0.5)
    errors = {
        shift: mel_error(timbrel.Audio(np.roll(audio.samples, shift), audio.rate), original)
        for shift in (-96, 0, 96)
    }
    assert errors[0] == min(errors.values()) < 0.11


@pytest.mark.parametrize("count", [30000, 30256, 41000])
def test_speech_that_is_cut_off_ends_as_if_its_last_frame_were_held(vocoder, speech, count):
    mel = timbrel.mel(timbrel.Audio(speech.samples[:count], 24000))
    held = timbrel.Mel(np.pad(mel.values, ((0, 0), (0, 40)), "edge"), "vocos")
    assert snr(vocoder(mel).samples[-512:], vocoder(held).samples[count - 512 : count]) > 20


def test_higher_quality_comes_closer(speech):
    mel = timbrel.mel(speech)
    errors = [
        mel_error(timbrel.Vocoder(quality=q)(mel), speech) for q in ("best", "balanced", "fast")
    ]
    assert errors == sorted(errors)


def test_best_recovers_the_low_band_between_its_frames_too(speech):
    made = timbrel.Vocoder(quality="best")(timbrel.mel(speech)).samples
    true, found = (abs(stft(each[100:], 512))[:, 1:13] for each in (speech.samples, made))
    assert snr(found, true) > 26.5


@pytest.mark.parametrize("count", [1, 255, 256, 257, 1025])
@pytest.mark.parametrize("preset", ["vocos", "bigvgan"])
def test_length_is_exact(vocoder, count, preset):
    mel = timbrel.mel(timbrel.Audio(noise(count, 0.1), 24000), preset)
    assert vocoder(mel).samples.shape == (count,)


@pytest.mark.parametrize(("preset", "count"), [("vocos", 39 * 256), ("hifigan", 40 * 256)])
def test_bare_mel_gives_the_length_that_its_own_vocoder_does(vocoder, phrase, preset, count):
    mel = timbrel.Mel(timbrel.mel(phrase, preset).values[:, :40], preset)
    assert len(vocoder(mel).samples) == count


@pytest.mark.parametrize("preset", ["vocos", "hifigan"])
def test_silence_stays_silent(vocoder, preset):
    audio = vocoder(timbrel.mel(timbrel.Audio(np.zeros(12000), 24000), preset))
    assert db(audio.samples) < -90


def test_quiet_speech_is_as_good_as_loud(vocoder, speech):
    quiet = vocoder(timbrel.mel(timbrel.Audio(speech.samples / 1000, speech.rate)))
    error = mel_error(timbrel.Audio(quiet.samples * 1000, speech.rate), speech)
    assert error < 1.05 * mel_error(vocoder(timbrel.mel(speech)), speech)


def test_unvoiced_sound_gains_no_tones(vocoder):
    samples = vocoder(timbrel.mel(timbrel.Audio(noise(96000, 0.05), 24000))).samples
    power = welch(samples, nperseg=2048)[1][8:-24]
    assert 10 * np.log10(power.max() / np.median(power)) < 4


def test_nothing_is_mirrored_above_a_band_limit(vocoder, speech):
    samples = vocoder(timbrel.mel(at_rate(speech, 8000))).samples
    assert band_db(samples, 24000, 4500, 12000) < band_db(samples, 24000, 0, 4000) - 55


@pytest.mark.parametrize("target_hz", [58, 110, 400, 750])
def test_shifted_voice_keeps_its_harmonics(vocoder, speech, target_hz):
    pitch = track_pitch(speech.samples, 24000, 0.01)
    speed = target_hz / np.median(pitch[pitch > 0])
    shifted = soxr.resample(speech.samples, 24000 * speed, 24000)[:120000]
    made = vocoder(timbrel.mel(timbrel.Audio(shifted, 24000))).samples
    ours, theirs = (abs(stft(each, 2048))[:, :257] for each in (made, shifted))  # up to 3 kHz
    assert np.linalg.norm(ours - theirs) < 0.4 * np.linalg.norm(theirs)


@pytest.mark.parametrize("mains_hz", [50, 60])
def test_hum_is_not_taken_for_the_pitch(vocoder, speech, mains_hz):
    log_mel = from_preset(timbrel.mel(with_hum(speech, mains_hz)).values.T, NATIVE)
    found = vocoder.session.run_frames({"features": common_input(log_mel, NATIVE)})["pitch"]
    true = track_pitch(speech.samples, 24000, 256 / 24000)[: len(found)] / 24000
    assert np.mean(abs(found[true > 0] / true[true > 0] - 1) < 0.1) > 0.9


@pytest.mark.parametrize("preset", ["vocos", "cosyvoice2"])
def test_the_fitted_steps_do_more_than_eight_plain_ones(speech, preset):
    mel, vocoder, errors = timbrel.mel(speech, preset), timbrel.Vocoder(), []
    for vocoder.steps in (len(FITTED_STEPS), 8):
        spectra = (abs(stft(each.samples, 2048))[:, :56] for each in (vocoder(mel), speech))
        ours, theirs = (np.sqrt(each[:300]) for each in spectra)
        errors.append(abs(ours - theirs).mean())
    assert errors[0] < errors[1]


@pytest.mark.parametrize(
    ("seed", "most", "quality", "preset", "bound_s"),
    [
        (0, 2, "fast", "hifigan", 0.1),
        (4, 3, "fast", "vocos", 0.1),
        (1, 9, "balanced", "vocos", 0.3),
        (2, 150, "balanced", "bigvgan", 0.3),
        (3, 40, "balanced", "hifigan", 0.3),
    ],
)
def test_any_blocks_give_the_whole_result_in_time(speech, seed, most, quality, preset, bound_s):
    values = timbrel.mel(speech, preset).values[:, :260]
    whole = timbrel.Vocoder(quality=quality, threads=2)(timbrel.Mel(values, preset)).samples
    stream = timbrel.Vocoder(quality=quality, threads=1).stream(preset)
    pieces, frames = [], 0
    for block in random_pieces(values, seed, most):
        pieces.append(stream.push(block))
        frames += block.shape[1]
        behind = stream.spec.sample_count(frames) - sum(map(len, pieces))
        assert behind / stream.rate <= stream.latency + 1e-9
    streamed = np.concatenate([*pieces, stream.flush()])
    assert snr(streamed[:-2560], whole[:-2560]) > 60
    assert snr(streamed, whole) > 35  # projection magnifies rounding where a vowel is cut off
    assert stream.latency <= bound_s
    with pytest.raises(TimbrelError, match="flushed"):
        stream.push(values)


def _newer(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    (folder / "manifest.json").write_text(json.dumps(manifest | {"format": 99}))


def _flip_a_weight(folder):
    content = bytearray((folder / "weights.safetensors").read_bytes())
    content[-1000] ^= 64
    (folder / "weights.safetensors").write_bytes(content)


@pytest.mark.parametrize(
    ("harm", "cause"),
    [
        (shutil.rmtree, "no model"),
        (_newer, "upgrade"),
        (_flip_a_weight, "damaged"),
        (lambda folder: (folder / "graph.onnx").unlink(), "missing"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "damaged"),
    ],
)
def test_missing_damaged_or_newer_model_is_a_clear_error(cli, phrase, tmp_path, harm, cause):
    phrase.save("in.wav")
    harm(shutil.copytree(SHIPPED / "vocoder", tmp_path / "mine"))
    assert cli("resynth", "in.wav", "-o", "out.wav", "--model", "mine").failed_with("mine", cause)


@pytest.mark.parametrize("preset", ["vocos", "cosyvoice2"])
def test_rumble_does_not_become_dc(speech, preset):
    rumble = 0.1 * np.sin(2 * np.pi * 30 * np.arange(len(speech.samples)) / speech.rate)
    mel = timbrel.mel(timbrel.Audio(speech.samples + rumble.astype("f4"), speech.rate), preset)
    audio = timbrel.Vocoder(quality="fast")(mel)
    window = np.hanning(audio.rate // 5)
    assert abs(np.convolve(audio.samples, window / window.sum(), "valid")).max() < 0.05
