"""What goes with the sound into an output: other tracks, tags, loudspeakers and privacy."""

import os
import struct
from pathlib import Path

import av
import numpy as np
import pytest
from helpers import at_rate, lag, noise, tone
from media import encoded, write_film

import timbrel
from timbrel import Audio, TimbrelError
from timbrel.audio.source import Details
from timbrel.files import Access, staged

QUICK = "--fix", "polarity"


@pytest.fixture(scope="module")
def samples(phrase):
    return at_rate(phrase, 48000).samples


def tracks(path):
    with av.open(str(path)) as media:
        found = [(each.type, each.language, int(each.disposition) & ~1) for each in media.streams]
        packets = [(each.stream.index, bytes(each)) for each in media.demux() if each.size]
        return found, [[data for i, data in packets if i == n] for n in range(len(found))]


@pytest.mark.parametrize(("suffix", "track"), [("mkv", 1), ("mkv", 2), ("mov", 1)])
def test_video_keeps_all_but_the_chosen_sound(cli, samples, suffix, track):
    write_film(f"in.{suffix}", samples, extras=True)
    ran = cli("restore", f"in.{suffix}", "-o", f"out.{suffix}", "--track", track, *QUICK)
    assert ran.code == 0 and "not kept" not in ran.err
    (before, old), (after, new) = tracks(f"in.{suffix}"), tracks(f"out.{suffix}")
    assert after == before and len(after) == 4
    assert [a == b for a, b in zip(old, new, strict=True)] == [n != track for n in range(4)]
    assert cli("mel", f"in.{suffix}", "-o", "a.npz", "--track", 3).failed_with("has 2")


def test_track_that_a_format_cannot_hold_is_named(cli, samples):
    write_film("in.mkv", samples, extras=True)
    assert "the subtitle track 4" in cli("restore", "in.mkv", "-o", "a.mp4", "-q", *QUICK).err


def test_videos_in_a_folder_stay_videos(cli, samples):
    Path("in").mkdir()
    for name in ("a.mp4", "b.ts"):
        write_film(f"in/{name}", samples)
    assert cli("restore", "in", "-o", "out", *QUICK).code == 0
    assert [tracks(f"out/{name}")[0][0][0] for name in ("a.mp4", "b.mkv")] == ["video"] * 2


def test_uncompressed_sound_stays_so_in_mov(cli, samples):
    write_film("in.mov", samples, "pcm_s24le")
    assert cli("restore", "in.mov", "-o", "out.mov", *QUICK).code == 0
    np.testing.assert_allclose(timbrel.load("out.mov").samples, samples, atol=1e-4)


def test_trimmed_start_stays_trimmed_or_is_refused(cli, samples):
    write_film("in.mp4", samples, start_s=-0.5)
    assert cli("restore", "in.mp4", "-o", "out.mp4", *QUICK).code == 0
    kept = timbrel.load("out.mp4").samples
    assert len(kept) == 48000 and lag(kept, samples[24000:]) == 0
    assert cli("restore", "in.mp4", "-o", "out.mkv", *QUICK).failed_with("trimmed", ".mp4")
    assert not Path("out.mkv").exists()


@pytest.mark.parametrize("rate", [8000, 24000, 44100])
def test_mp3_is_in_time_at_any_rate(phrase, tmp_path, rate):
    (given := at_rate(phrase, rate)).save(tmp_path / "a.mp3")
    found = timbrel.load(tmp_path / "a.mp3").samples
    assert len(found) == len(given.samples) and lag(found, given.samples) == 0


@pytest.mark.parametrize("suffix", ["mp3", "flac", "aiff", "m4a", "opus", "mkv", "wav"])
def test_cover_is_kept_or_its_loss_is_told(cli, samples, suffix):
    Path("in.mp3").write_bytes(encoded(samples, 48000, "mp3", "libmp3lame", cover=True))
    said = cli("restore", "in.mp3", "-o", f"out.{suffix}", *QUICK).err
    old, new = (
        [cover.content for cover in timbrel.load(name).details.covers]
        for name in ("in.mp3", f"out.{suffix}")
    )
    assert len(old) == 1 and new == old * (suffix not in ("wav", "aiff"))
    assert ("the cover" in said) == (not new)


def test_field_recorders_notes_are_kept(cli, samples):
    notes, ixml = "sSCENE=4\r\nsTAKE=2\r\n", b"<BWFXML><SCENE>4</SCENE></BWFXML>\n"
    wav = encoded(samples, 48000, "wav", "pcm_s24le", {"write_bext": "1"}, {"description": notes})
    rest = wav[8:] + b"iXML" + struct.pack("<I", len(ixml)) + ixml
    Path("0.wav").write_bytes(b"RIFF" + struct.pack("<I", len(rest)) + rest)
    for number in range(2):
        assert "not kept" not in cli("restore", f"{number}.wav", "-o", f"{number + 1}.wav").err
    made = Path("2.wav").read_bytes()
    assert made.partition(b"bext")[2][4:260].rstrip(b"\0") == notes.encode() and ixml in made
    assert "iXML" in cli("restore", "0.wav", "-o", "a.flac", *QUICK).err


@pytest.mark.parametrize(
    ("layout", "suffix"),
    [("4.0", "m4a"), ("5.1(side)", "m4a"), ("5.0", "opus"), ("6.1", "opus"), ("6.0", "flac")],
)
def test_each_channel_stays_on_its_loudspeaker(tmp_path, layout, suffix):
    count = av.AudioLayout(layout).nb_channels
    turns = np.kron(np.eye(count), tone(80, 48000, 9600, 0.3))
    Audio(turns, 48000, Details(layout=layout)).save(tmp_path / f"a.{suffix}")
    found = timbrel.load(tmp_path / f"a.{suffix}")
    assert found.details.layout == layout.removesuffix("(side)")
    assert found.samples.reshape(count, count, -1).std(axis=2).argmax(0).tolist() == [*range(count)]


@pytest.mark.parametrize(("layout", "suffix"), [("6.0", "m4a"), ("6.0", "opus"), (None, "m4a")])
def test_layout_that_would_be_changed_is_refused(tmp_path, layout, suffix):
    with pytest.raises(TimbrelError, match="cannot hold"):
        Audio(noise((6, 999), 0.1), 48000, Details(layout=layout)).save(tmp_path / f"a.{suffix}")


def test_no_option_replaces_an_input(cli, phrase):
    for name in ("a.wav", "b.wav"):
        phrase.save(name)
    Path("link.wav").symlink_to("a.wav")
    original = Path("a.wav").read_bytes()
    for line in (
        "restore a.wav b.wav -o .",
        "restore link.wav -o a.wav",
        "convert b.wav --voice a.wav -o a.wav",
        "transfer b.wav --like a.wav -o a.wav",
    ):
        assert cli(*line.split(), "--overwrite").failed_with("is an input")
    assert cli("eval", "b.wav", "-o", "a.wav", "--overwrite").failed_with("is a recording")
    assert Path("a.wav").read_bytes() == original


@pytest.mark.skipif(os.name != "posix", reason="needs modes and named pipes")
class TestOnPosix:
    def test_what_is_made_from_a_private_file_is_private(self, cli, phrase):
        phrase.save("in.wav")
        Path("in.wav").chmod(0o400)
        cli("restore", "in.wav", "-o", "a.flac", "--report", "a.html")
        cli("mel", "in.wav", "-o", "a.npz")
        cli("plot", "in.wav", "-o", "a.png")
        timbrel.load("in.wav").save("a.mp3")
        assert [path.stat().st_mode & 0o777 for path in Path().glob("a.*")] == [0o600] * 5

    def test_named_pipe_is_refused_at_once_and_not_replaced(self, cli, phrase):
        os.mkfifo("pipe.wav")
        phrase.save("in.wav")
        assert cli("restore", "pipe.wav", "-o", "a.wav").failed_with("standard input")
        assert cli("restore", "in.wav", "-o", "pipe.wav", "--overwrite").failed_with("a pipe")


@pytest.mark.parametrize("overwrite", [False, True])
def test_only_one_of_two_racing_writers_succeeds(tmp_path, overwrite):
    path = tmp_path / "a"
    if overwrite:
        path.write_text("old")
    with pytest.raises(TimbrelError, match="meanwhile"), staged(path, overwrite, Access()) as slow:
        slow.write_text("slow")
        with staged(path, overwrite, Access()) as quick:
            quick.write_text("quick")
    assert [each.read_text() for each in tmp_path.iterdir()] == ["quick"]
