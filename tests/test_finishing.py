"""Loudness, levelling, skipping, previews, the removed sound and the log."""

import hashlib
import json
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import EXAMPLES, at_rate, db, mel_error, noise, snr, tone
from media import encoded, write_film

import timbrel
from timbrel import Audio, TimbrelError
from timbrel.audio.mastering import lufs
from timbrel.dsp.loudness import true_peaks
from timbrel.ranges import checked_ranges

RATE = 24000


def metered(path):
    """FFmpeg's own integrated loudness and true peak."""
    with av.open(str(path)) as media:
        graph = av.filter.Graph()
        source = graph.add_abuffer(template=media.streams.audio[0])
        graph.link_nodes(
            source, graph.add("ebur128", "metadata=1:peak=true"), graph.add("abuffersink")
        )
        graph.configure()
        for frame in media.decode(audio=0):
            graph.push(frame)
        graph.push(None)
        found = {}
        while True:
            try:
                found |= graph.pull().metadata
            except av.FFmpegError:
                peak = float(found["lavfi.r128.true_peak"])
                return float(found["lavfi.r128.I"]), 20 * np.log10(peak)


@pytest.fixture(scope="module")
def noisy(speech):
    return Audio(speech.samples + noise(len(speech.samples), 0.01), RATE)


@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_meter_reads_the_standards_tone(rate):
    stereo = np.tile(tone(997, rate, 2 * rate, 10 ** (-23 / 20)), (2, 1))
    assert lufs(Audio(stereo, rate)) == pytest.approx(-23, abs=0.1)
    assert lufs(Audio(np.zeros(rate), rate)) is None


@pytest.mark.parametrize(
    ("suffix", "wanted", "peak"),
    [("wav", -23, -1), ("flac", -13, -2), ("mp3", -16, -1), ("m4a", -14, -1), ("opus", -17, -3)],
)
def test_loudness_and_true_peak_hold_in_the_written_file(cli, noisy, suffix, wanted, peak):
    noisy.save("in.wav")
    options = "--loudness", wanted, *(("--true-peak", peak) if peak != -1 else ())
    assert "loudness set to" in cli("restore", "in.wav", "-o", f"a.{suffix}", *options).err
    found, found_peak = metered(f"a.{suffix}")
    assert found == pytest.approx(wanted, abs=0.3) and found_peak <= peak + 0.02


def test_loudness_is_measured_on_the_chosen_track_though_another_is_left_out(cli, speech):
    write_film("in.mkv", at_rate(speech, 48000).samples, extras=True)
    options = "--track", 2, "--fix", "hum", "--loudness", -30
    assert "subtitle" in cli("restore", "in.mkv", "-o", "a.mp4", *options).err
    assert lufs(timbrel.load("a.mp4", track=2)) == pytest.approx(-30, abs=0.3)


def test_conversion_takes_a_loudness(cli, phrase):
    phrase.save("in.wav")
    options = "--voice", "george", "--loudness", -20, "--level", "--bits", 24
    assert cli("convert", "in.wav", "-o", "a.wav", *options).code == 0
    assert metered("a.wav")[0] == pytest.approx(-20, abs=0.3)
    assert timbrel.load("a.wav").details.depth == "24"


@pytest.mark.parametrize("apart", [0, 6, 15])
@pytest.mark.parametrize("tracks", [1, 2])
def test_levelling_evens_out_turns_steadily_and_leaves_pauses(speech, apart, tracks):
    loud, pause = speech.samples, np.zeros(RATE + RATE // 2, "f4")
    other = at_rate(Audio(loud, 20000), RATE).samples[: len(loud)] * 10 ** (-apart / 20)
    turns = np.zeros((tracks, 4, len(loud) + len(pause)), "f4")
    turns[0, ::2], turns[-1, 1::2] = np.r_[loud, pause], np.r_[other, pause]
    given = turns.reshape(tracks, -1) + noise((tracks, turns[0].size), 1e-4)
    made = timbrel.finish(Audio(given, RATE), level=True).samples
    before, after = (np.atleast_2d(each).sum(axis=0).reshape(4, -1) for each in (given, made))
    assert np.ptp([db(turn) for turn in after]) < 2
    assert all(snr(a * b.std() / a.std(), b) > 18 for a, b in zip(after, before, strict=True))
    assert db(after[:, -RATE : -RATE // 2]) < db(before[:, -RATE : -RATE // 2]) + 0.1


def test_one_stray_peak_turns_nothing_else_down(speech, tmp_path):
    samples = speech.samples.copy()
    samples[60000:60003] = 3
    Audio(samples, RATE).save(tmp_path / "a.flac")
    saved = timbrel.load(tmp_path / "a.flac").samples
    assert true_peaks(saved[None]).max() <= 1 and snr(saved[:58000], samples[:58000]) > 60


@pytest.mark.parametrize("more", [(), ("--loudness", -14, "--level")])
def test_skipped_ranges_are_exact_and_the_removed_sound_adds_up(cli, noisy, more):
    at_rate(noisy, 44100).save("in.wav")
    Path("labels.txt").write_text("Start\tEnd\r\n3,5\t4,0\tcough\r\n\\\t90\t900\r\n\r\n5\t5\tx\r\n")
    ranges = "--skip", "0-0:01", "--skip", "labels.txt"
    assert cli("restore", "in.wav", "-o", "a.wav", "--removed", "r.wav", *ranges, *more).code == 0
    given, made, removed = (timbrel.load(f"{name}.wav").samples for name in ("in", "a", "r"))
    for kept in (slice(44100), slice(154350, 176400)):
        np.testing.assert_array_equal(made[kept], given[kept])
    assert snr(made[50000:150000], given[50000:150000]) < 25
    np.testing.assert_allclose(made + removed, given, atol=2e-5)


def test_ranges_as_people_type_them():
    typed = ["1:02:03.5 \u2013 end", "-14", "41:10-43:00, 42:00-44:00", (20, 21.5)]
    assert checked_ranges(typed) == ((0, 14), (20, 21.5), (2470, 2640), (3723.5, np.inf))
    for wrong in ("14", "9-3", "1:75-2:00", "-", "labels.txt"):
        with pytest.raises(TimbrelError):
            checked_ranges(wrong)


def test_preview_sounds_as_that_range_of_the_whole(cli, speech, restorer):
    samples = np.resize(speech.samples, 50 * RATE) + noise(50 * RATE, 0.01)
    Audio(samples, RATE).save("in.wav")
    assert cli("restore", "in.wav", "-o", "a.wav", "--preview", "0:44-0:47").code == 0
    whole = restorer("in.wav").samples[44 * RATE : 47 * RATE]
    preview = timbrel.load("a.wav")
    assert preview.duration == 3 and mel_error(preview, Audio(whole, RATE)) < 0.15
    assert cli("restore", "in.wav", "-o", "b.wav", "--preview", "51-52").failed_with(
        "after the end"
    )


def test_log_records_the_work_and_where_to_listen(cli, speech):
    samples = np.tile(speech.samples, 2)
    half = len(speech.samples)
    samples[half:] = timbrel.degrade(speech, "telephone,clip,hiss").samples
    history = {"coding_history": "A=ANALOGUE,M=mono\r\n"}
    Path("in.wav").write_bytes(
        encoded(samples, RATE, "wav", "pcm_s16le", {"write_bext": "1"}, history)
    )
    notes = timbrel.restore("in.wav", "a.wav", bits=24, log="a.json", labels="a.txt", skip="9-10")
    log = json.loads(Path("a.json").read_text())
    assert log["input"]["sha256"] == hashlib.sha256(Path("in.wav").read_bytes()).hexdigest()
    assert (log["notes"], log["settings"]["skip"]) == (notes, [[9, 10]])
    assert log["models"]["restorer"]["crc32"] and log["diagnosis"]["tracks"][0]["timeline"]
    anew = np.array([(each["start"], each["end"]) for each in log["made_anew"]])
    np.testing.assert_allclose(checked_ranges("a.txt"), anew, atol=1e-3)
    clean, damaged = (np.diff(anew.clip(at, at + half / RATE)).sum() for at in (0, half / RATE))
    assert clean < 0.5 and damaged > 2 and not np.diff(anew.clip(9, 10)).any()
    old, new = timbrel.load("a.wav").details.tags["coding_history"].splitlines()
    assert old == "A=ANALOGUE,M=mono" and new.startswith("A=PCM,F=24000,W=24,M=mono,T=Restored")


def test_extra_outputs_of_a_folder_are_mirrored_and_replace_nothing(cli, phrase):
    for name in ("a", "b/c"):
        phrase.save(f"in/{name}.wav")
    assert cli("restore", "in", "-o", "out").code == 0
    assert cli("restore", "in", "-o", "out", "--log", "logs").code == 0
    assert Path("logs/a.json").exists() and Path("logs/b/c.json").exists()
    Path("logs/a.json").write_text("edited")
    assert cli("restore", "in", "-o", "out", "--log", "logs", "--labels", "labels").code == 0
    assert Path("logs/a.json").read_text() == "edited" and Path("labels/a.txt").exists()
    assert cli("restore", "in", "-o", "x", "--log", "a.json").failed_with("a folder")
    one = "restore", "in/a.wav", "-o", "a.wav"
    assert cli(*one, "--removed", "in/a.wav", "--overwrite").failed_with("is an input")
    assert cli(*one, "--removed", "a.wav").failed_with("own name")
    assert cli(*one, "--log", "logs/a.json").failed_with("--overwrite")
    assert cli(*one, "--loudness", 16).failed_with("-60 to -5")
    assert cli("restore", EXAMPLES / "clean.flac", "-o", "a.mp3", "--bits", 24).failed_with("24")
