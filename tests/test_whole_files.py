"""A file is read whole and in time, or refused."""

import io
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import at_rate, lag, snr
from media import encoded, write_film

import timbrel
from timbrel import TimbrelError
from timbrel.audio.pipes import read_pipe

PCM = {"wav": "pcm_s16le", "aiff": "pcm_s24be", "caf": "pcm_s16le", "w64": "pcm_s24le"}
PCM |= {"au": "pcm_mulaw"}


@pytest.fixture(scope="module")
def samples(speech):
    return at_rate(speech, 48000).samples[: 4 * 48000]


@pytest.fixture
def read(tmp_path):
    def load(content, **options):
        (tmp_path / "file").write_bytes(content)
        return timbrel.load(tmp_path / "file", **options)

    return load


def piped(content):
    with read_pipe(io.BufferedReader(io.BytesIO(content)), salvage=False) as live:
        return np.concatenate(list(live.reading.blocks(live.pieces, 999)), axis=1)[0]


def stale(samples, kind):
    """All the samples, under a header that was last written after one second."""
    begun, whole = (encoded(each, 48000, kind, PCM[kind]) for each in (samples[:48000], samples))
    return begun + whole[len(begun) :]


@pytest.mark.parametrize("kind", ["wav", "aiff", "au"])
def test_samples_past_a_stale_header_are_read(read, samples, kind):
    assert snr(read(stale(samples, kind)).samples, samples) > 30


@pytest.mark.parametrize("kind", PCM)
def test_cut_pcm_is_refused(read, samples, kind):
    with pytest.raises(TimbrelError, match="cut short"):
        read(encoded(samples, 48000, kind, PCM[kind])[:99999])


@pytest.mark.parametrize(
    "trailer",
    [bytes(70000), b"TAG".ljust(128, b"x"), b"LIST" + struct.pack("<I", 400) + b"x" * 400],
)
def test_padding_and_chunks_after_the_samples_are_not_sound(read, samples, trailer):
    content = encoded(samples, 48000, "wav", "pcm_s16le") + trailer
    assert len(read(content).samples) == len(samples)
    assert not piped(content)[len(samples) :].any()


def test_padded_mp3_is_whole(read, samples):
    content = encoded(samples, 48000, "mp3", "libmp3lame") + bytes(9000)
    assert read(content).duration == pytest.approx(4, abs=0.03)


def test_wav_on_a_pipe_is_held_to_its_header(samples):
    whole = encoded(samples, 48000, "wav", "pcm_s16le")
    assert snr(piped(stale(samples, "wav")), samples) > 60
    for content, cause in ((whole[:99999], "cut short"), (2 * whole, "second WAV")):
        with pytest.raises(TimbrelError, match=cause):
            piped(content)


@pytest.mark.parametrize(("name", "codec"), [("a.mkv", "flac"), ("a.mkv", "aac"), ("a.flv", "aac")])
def test_cut_video_is_refused(read, samples, tmp_path, name, codec):
    write_film(tmp_path / name, samples, codec)
    content = (tmp_path / name).read_bytes()
    assert read(content).duration == pytest.approx(4, abs=0.05)
    with pytest.raises(TimbrelError, match="cut short"):
        read(content[: len(content) * 6 // 10])


@pytest.mark.parametrize(
    ("kind", "codec", "rate"),
    [
        ("wav", "pcm_s16le", 16000),
        ("ogg", "libopus", 48000),
        ("mp3", "libmp3lame", 32000),
        ("adts", "aac", 44100),
    ],
)
def test_joined_files_are_read_whole_though_their_form_changes(read, samples, kind, codec, rate):
    second = np.tile(at_rate(timbrel.Audio(samples, 48000), rate).samples, (2, 1))
    first = encoded(samples, 48000, kind, codec)
    joined = read(first + encoded(second, rate, kind, codec, {"fflags": "-bitexact"}))
    assert (joined.rate, joined.channels) == (48000, 1)
    assert joined.duration == pytest.approx(8, abs=0.12)
    assert joined.samples[-48000 * 4 :].std() == pytest.approx(second.std(), rel=0.1)
    assert abs(joined.samples).max() < 1.2 * abs(samples).max()


def test_opus_is_in_time_whatever_rate_it_was_made_from(read, speech, samples):
    audio = read(encoded(speech.samples[:96000], 24000, "webm", "libopus"))
    assert len(audio.samples) == len(samples) and lag(audio.samples, samples) == 0


@pytest.mark.parametrize(
    "stamps",
    [
        lambda n: None if n % 20 == 19 else 960 * n,
        lambda n: 960 * n + 900 * (n % 4 == 2),
    ],
    ids=["gaps", "jitter"],
)
def test_sound_stays_with_the_picture(samples, tmp_path, stamps):
    write_film(tmp_path / "a.mkv", samples, "pcm_s16le", stamps=stamps)
    found = timbrel.load(tmp_path / "a.mkv").samples
    assert len(found) == pytest.approx(len(samples), abs=960)
    assert lag(found[100000:180000], samples[100000:180000]) == 0


@pytest.mark.parametrize("kind", ["mkv", "ogg"])
def test_one_wild_time_stamp_makes_no_hours_of_silence(samples, tmp_path, kind):
    path, whole = tmp_path / f"a.{kind}", io.BytesIO(encoded(samples, 48000, "ogg", "libopus"))
    with av.open(str(path), "w") as target, av.open(whole) as source:
        stream = target.add_stream_from_template(source.streams[0])
        for number, packet in enumerate(each for each in source.demux() if each.size):
            packet.pts = packet.dts = packet.pts + 18 * 3600 * 48000 * (number > 150)
            packet.stream = stream
            target.mux(packet)
    with pytest.raises(TimbrelError, match="--salvage"):
        timbrel.load(path)
    with pytest.warns(UserWarning, match="jump|corrupt"):
        assert timbrel.load(path, salvage=True).duration == pytest.approx(4, abs=0.1)


def test_mp4_with_two_edits_holds_just_those(read, samples):
    content = bytearray(encoded(samples, 48000, "ipod", "aac", {"movie_timescale": "1000"}))
    start = content.index(b"elst") - 4
    old = int.from_bytes(content[start : start + 4])
    edits = struct.pack(">I4s8I", 40, b"elst", 0, 2, 1000, 1024, 65536, 1500, 97024, 65536)
    for name in (b"edts", b"trak", b"moov"):
        at = content.rindex(name, 0, start + 4) - 4
        content[at : at + 4] = (int.from_bytes(content[at : at + 4]) + 40 - old).to_bytes(4)
    content[start : start + old] = edits
    found = read(content).samples
    assert len(found) == pytest.approx(120000, abs=480)
    assert abs(lag(found[52000:110000], samples[100000:158000])) <= 480


def test_library_takes_names_and_whole_float_rates(restorer, phrase, tmp_path):
    phrase.save(path := tmp_path / "a.wav")
    assert restorer(path).duration == timbrel.degrade(str(path), "hiss").duration == 1.5
    assert timbrel.mel(path).samples == 36000
    assert restorer.stream(16000.0).push(np.zeros(32000, "f4")).size
    with pytest.raises(TimbrelError, match="not a bare ndarray"):
        restorer(phrase.samples)


def test_folder_names_all_that_it_could_not_read(cli, phrase):
    phrase.save("in/good.wav")
    Path("in/bad.webm").write_bytes(encoded(phrase.samples, 24000, "webm", "libopus")[:100])
    Path("in/link.wav").symlink_to("moved.wav")
    ran = cli("mel", "in", "-o", "out")
    assert ran.code == 1 and "1 written, 0 already done, 2 failed" in ran.err
    assert "bad.webm" in ran.err and "link.wav: a link to moved.wav" in ran.err
