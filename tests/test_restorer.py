import json
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import EXAMPLES, at_rate, band_db, db, lag, mel_error, noise, random_pieces, snr

import timbrel
from timbrel import Audio
from timbrel.degradations.filters import shape
from timbrel.dsp.stft import stft


@pytest.fixture(scope="module")
def noisy(speech):
    return Audio(speech.samples + noise(len(speech.samples), 0.01), speech.rate)


def test_example_comes_much_closer_to_its_original(restorer, speech):
    damaged = timbrel.load(EXAMPLES / "old-tape.mp3")
    assert mel_error(restorer(damaged), speech) < 0.6 * mel_error(damaged, speech)


def test_clean_speech_passes_unharmed(restorer, speech):
    assert snr(restorer(speech).samples, speech.samples) > 18


@pytest.mark.parametrize(("under_db", "anew"), [(20, False), (13, True)])
def test_speech_is_made_anew_once_its_room_can_be_heard(restorer, speech, under_db, anew):
    response = np.random.default_rng(0).standard_normal(7200) * np.exp(-np.arange(7200) / 1000)
    response[:120] = 0
    response *= 10 ** (-under_db / 20) / np.linalg.norm(response)
    response[0] = 1
    roomy = Audio(np.convolve(speech.samples, response)[: len(speech.samples)], speech.rate)
    stream = restorer.stream_for(roomy, timbrel.inspect(roomy))
    list(stream.blocks(roomy))
    share = np.diff(stream.made_anew() or [(0, 0)]).sum() * roomy.rate / len(roomy.samples)
    assert share == pytest.approx(0.8 * anew, abs=0.1)  # the rest is pauses


def test_speech_keeps_its_level_and_pauses_go_quiet(restorer, speech, noisy):
    restored = restorer(noisy).samples
    assert db(restored) == pytest.approx(db(speech.samples), abs=1)
    assert db(restored[-2400:]) < db(noisy.samples[-2400:]) - 15


@pytest.mark.parametrize("size", [0.002, 0.004])
def test_light_hiss_does_not_come_back_with_each_word(restorer, speech, size):
    hissy = Audio(speech.samples + noise(len(speech.samples), size), speech.rate)
    clean, restored = (abs(stft(each.samples)) for each in (speech, restorer(hissy)))
    bass, treble = clean[:, :60].mean(axis=1), clean[:, 256:].mean(axis=1)
    vowels = (bass > np.median(bass)) & (treble < np.percentile(treble[bass > np.median(bass)], 30))
    assert restored[vowels, 256:].mean() < 1.7 * treble[vowels].mean()  # with it, over 3 times


def test_clean_speech_keeps_nearly_all_its_bursts(restorer, speech):
    given, left = (abs(stft(each.samples)).mean(axis=1) for each in (speech, restorer(speech)))
    assert (left < 0.7 * given)[given > 0.05 * given.max()].sum() <= 2


def test_narrow_band_comes_out_wide(restorer, speech):
    restored = restorer(at_rate(speech, 8000))
    assert restored.rate == 24000
    made, true = (band_db(each.samples, 24000, 4500, 9000) for each in (restored, speech))
    assert true - 25 < made < true + 3  # the input has nothing there


def test_content_above_12_khz_is_kept_with_speech_and_dropped_with_noise(restorer, speech):
    wide = at_rate(speech, 48000).samples
    air = shape(wide, 48000, lambda hz: hz > 7000) * np.cos(np.pi / 3 * np.arange(len(wide)))
    bright = wide + 0.3 * shape(air.astype("f4"), 48000, lambda hz: hz > 13000)
    kept = restorer(Audio(bright, 48000)).samples
    assert band_db(kept, 48000, 13e3, 2e4) == pytest.approx(
        band_db(bright, 48000, 13e3, 2e4), abs=3
    )
    hissy = wide + noise(len(wide), 0.01)
    pause = restorer(Audio(hissy, 48000)).samples[-4800:]
    assert band_db(pause, 48000, 13e3, 2e4) < band_db(hissy[-4800:], 48000, 13e3, 2e4) - 15


@pytest.mark.parametrize(("given", "wanted"), [(24000, 48000), (16000, 44100), (48000, None)])
def test_missing_band_above_12_khz_is_made_and_follows_the_sibilants(speech, given, wanted):
    restored = timbrel.Restorer(rate=wanted)(at_rate(speech, given))
    samples, rate = restored.samples, restored.rate
    assert rate == (wanted or given) and restored.duration == pytest.approx(speech.duration, 1e-4)
    below, above = (band_db(samples, rate, *hz) for hz in ((8e3, 11e3), (13e3, 16e3)))
    assert below - 15 < above < below
    envelopes = [
        np.log(shape(samples, rate, band)[: 4 * rate].reshape(200, -1).std(axis=1) + 1e-6)
        for band in (lambda hz: (hz > 8e3) & (hz < 11e3), lambda hz: hz > 13e3)
    ]
    assert np.corrcoef(envelopes)[0, 1] > 0.9


@pytest.mark.parametrize("options", [{"conservative": True}, {"fix": "noise"}, {"strength": 0}])
def test_no_band_is_made_where_nothing_may_be(speech, options):
    samples = timbrel.Restorer(rate=48000, **options)(speech).samples
    assert band_db(samples, 48000, 13e3, 2e4) < band_db(samples, 48000, 8e3, 11e3) - 50


def test_rate_may_be_lower_but_not_absurd(restorer, phrase):
    narrow = timbrel.Restorer(rate=16000)(phrase)
    assert narrow.rate == 16000
    assert snr(narrow.samples, at_rate(restorer(phrase), 16000).samples) > 40
    with pytest.raises(timbrel.TimbrelError, match="8000 to 192000 Hz, not 48"):
        timbrel.Restorer(rate=48)


@pytest.mark.parametrize("rate", [8000, 11025, 22050, 24000, 44100, 96000, 192000])
def test_any_rate_keeps_its_duration_and_timing(restorer, phrase, rate):
    given = at_rate(phrase, rate)
    restored = restorer(given)
    assert restored.rate == max(rate, 24000)
    assert len(restored.samples) == round(given.duration * restored.rate)
    assert lag(at_rate(restored, 24000).samples, phrase.samples) == 0


@pytest.mark.parametrize("rate", [24000, 44100])
@pytest.mark.parametrize("count", [1, 255, 256, 257, 1023])
def test_short_input_keeps_its_length(restorer, rate, count):
    assert restorer(Audio(noise(count, 0.1), rate)).samples.shape == (count,)


@pytest.mark.parametrize("count", [11 * 24000 - 1, 11 * 24000 + 1, 30 * 24000 + 1])
def test_long_input_has_no_seam_and_its_last_word(restorer, speech, count):
    samples = np.resize(speech.samples, count)
    restored = restorer(Audio(samples, 24000)).samples
    assert restored.shape == (count,)
    assert (
        min(
            snr(restored[at:][:24000], samples[at:][:24000]) for at in range(0, count - 9000, 12000)
        )
        > 10
    )


@pytest.mark.parametrize("count", [20000, 30000, 30256, 56000])
def test_speech_that_is_cut_off_keeps_its_last_samples(restorer, speech, count):
    """A faint sound may be made anew, but at its own level."""
    samples = speech.samples[:count]
    given, restored = samples[-512:], restorer(Audio(samples, 24000)).samples[-512:]
    assert db(restored) == pytest.approx(db(given), abs=3)
    assert snr(restored, given) > 10 or db(given) < db(speech.samples) - 20


def test_digital_silence_stays_silent(restorer, phrase):
    assert not restorer(Audio(np.zeros(9000), 24000)).samples.any()
    restored = restorer(Audio(np.pad(phrase.samples, 12000), 24000)).samples
    assert not restored[:10000].any() and not restored[-10000:].any()


def test_faint_room_tone_in_a_pause_is_left_as_it_is(restorer, speech):
    samples = np.pad(speech.samples, (0, 24000))
    samples += shape(noise(len(samples), 1e-4), 24000, lambda hz: hz < 1000)
    restored = restorer(Audio(samples, 24000)).samples
    assert db(restored[-12000:]) == pytest.approx(db(samples[-12000:]), abs=1.5)


def test_noise_alone_is_only_turned_down(restorer):
    hiss = noise(72000, 0.05)
    assert db(restorer(Audio(hiss, 24000)).samples) < db(hiss) - 15


def test_very_quiet_recording_is_restored_alike(restorer, noisy):
    quiet = restorer(Audio(noisy.samples / 1024, 24000))
    assert mel_error(Audio(quiet.samples * 1024, 24000), restorer(noisy)) < 0.05


@pytest.mark.parametrize("rate", [16000, 24000, 48000])
def test_dc_offset_leaves_no_thump(restorer, speech, rate):
    samples = at_rate(speech, rate).samples
    restored = restorer(Audio(samples + 0.2, rate))
    edge = restored.rate // 12
    assert abs(restored.samples.mean()) < 1e-3
    assert max(abs(restored.samples[:edge]).max(), abs(restored.samples[-edge:]).max()) < 0.005


def test_channels_keep_their_balance(restorer, noisy):
    restored = restorer(Audio(np.outer([1, 0.25, 0], noisy.samples), 24000)).samples
    assert restored.shape == (3, len(noisy.samples))
    assert snr(restored[1] * 4, restored[0]) > 40
    assert not restored[2].any()


def test_two_speakers_stay_on_their_own_sides(restorer, phrase):
    talk, rest = phrase.samples, np.zeros_like(phrase.samples)
    stereo = np.array([np.r_[talk, rest], np.r_[rest, talk]]) + noise((2, 72000), 0.005)
    left, right = restorer(Audio(stereo, 24000)).samples
    assert db(left[:36000]) > db(right[:36000]) + 15
    assert db(right[36000:]) > db(left[36000:]) + 15


@pytest.mark.parametrize(
    ("seed", "rate", "most", "channels"),
    [(0, 24000, 2500, 1), (1, 8000, 1500, 1), (2, 44100, 9000, 2), (3, 16000, 50000, 1)],
)
def test_any_blocks_give_one_result_in_time(restorer, noisy, seed, rate, most, channels):
    mono = at_rate(noisy, rate).samples[: 4 * rate]
    samples = mono if channels == 1 else np.stack([mono, np.roll(mono, 30)])
    stream, pieces, seconds = restorer.stream(rate, channels), [], 0
    for block in random_pieces(samples, seed, most):
        pieces.append(stream.push(block))
        seconds += block.shape[-1] / rate
        assert seconds - sum(each.shape[-1] for each in pieces) / stream.rate <= stream.latency
    streamed = np.concatenate([*pieces, stream.flush()], axis=-1)
    at_once = restorer.stream(rate, channels)
    assert snr(streamed, np.concatenate([at_once.push(samples), at_once.flush()], axis=-1)) > 50
    assert stream.latency <= 0.6


def test_streams_from_one_model_run_in_parallel(restorer, phrase):
    inputs = [Audio(phrase.samples + noise(36000, 0.01, seed), 24000) for seed in range(4)]
    with ThreadPoolExecutor(4) as pool:
        together = list(pool.map(restorer, inputs))
    for given, made in zip(inputs, together, strict=True):
        np.testing.assert_array_equal(made.samples, restorer(given).samples)


def test_model_without_a_streaming_graph_streams_alike(restorer, phrase, tmp_path):
    """As those that 0.1.0 exported."""
    folder = shutil.copytree(restorer.bundle.folder, tmp_path / "old")
    manifest = json.loads((folder / "manifest.json").read_text())
    del manifest["checksums"]["stream.onnx"]
    (folder / "manifest.json").write_text(json.dumps(manifest))
    (folder / "stream.onnx").unlink()
    stream = timbrel.Restorer(folder, threads=1).stream(phrase.rate, 1, timbrel.inspect(phrase))
    pieces = [stream.push(block) for block in np.array_split(phrase.samples, 5)]
    assert snr(np.concatenate([*pieces, stream.flush()]), restorer(phrase).samples) > 40
