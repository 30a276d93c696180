import subprocess
import sys
from fractions import Fraction

import av
import numpy as np
import pytest
from helpers import COMMAND, at_rate, db, lag, noise, random_pieces, snr, tone
from media import encoded, write_video

import timbrel
from timbrel import Audio, TimbrelError
from timbrel.audio.source import Details
from timbrel.dsp.limiter import limited

CHAPTERS = [
    {"id": n, "start": 700 * n, "end": 700 * n + 700, "time_base": Fraction(1, 1000)}
    | {"metadata": {"title": f"Part {n}"}}
    for n in range(2)
]


def codec_of(path):
    with av.open(str(path)) as container:
        return container.streams.audio[0].codec_context.codec.canonical_name


@pytest.mark.parametrize(
    ("suffix", "codec", "rate"),
    [
        ("wav", "pcm_s16le", 88200),
        ("FLAC", "flac", 88200),
        ("aiff", "pcm_s16be", 88200),
        ("mp3", "mp3", 48000),
        ("ogg", "opus", 48000),
        ("opus", "opus", 48000),
        ("m4a", "aac", 88200),
    ],
)
def test_suffix_decides_the_format_and_bytes_repeat(phrase, tmp_path, suffix, codec, rate):
    first, second = tmp_path / f"a.{suffix}", tmp_path / f"b.{suffix}"
    for path in (first, second):
        at_rate(phrase, 88200).save(path)
    again = timbrel.load(first)
    assert (codec_of(first), again.rate) == (codec, rate)
    assert again.duration == pytest.approx(phrase.duration, abs=1e-3)
    assert db(again.samples) == pytest.approx(db(phrase.samples), abs=0.5)
    assert first.read_bytes() == second.read_bytes()


@pytest.mark.parametrize(
    ("codec", "suffix", "depth"),
    [
        ("pcm_s24le", "wav", "24"),
        ("pcm_s24le", "flac", "24"),
        ("pcm_s32le", "wav", "32"),
        ("pcm_f32le", "wav", "float"),
        ("pcm_f32le", "flac", "24"),
    ],
)
def test_depth_is_kept_where_the_format_allows(cli, phrase, tmp_path, codec, suffix, depth):
    (tmp_path / "in.wav").write_bytes(encoded(phrase.samples, 24000, "wav", codec))
    assert cli("restore", "in.wav", "-o", f"out.{suffix}").code == 0
    assert timbrel.load(f"out.{suffix}").details.depth == depth


@pytest.mark.parametrize("channels", [3, 6, 8, 10])
def test_channels_keep_their_order(tmp_path, channels):
    planes = noise((channels, 3000), 0.1)
    Audio(planes, 48000).save(tmp_path / "a.wav")
    assert snr(timbrel.load(tmp_path / "a.wav").samples, planes) > 70
    with pytest.raises(TimbrelError, match="up to 2 channels"):
        Audio(planes, 48000).save(tmp_path / "a.mp3")


def test_overs_are_turned_down_by_one_gain(tmp_path):
    samples = np.r_[tone(200, 24000, 200000, 0.5), tone(200, 24000, 24000, 2.0)]
    Audio(samples, 24000).save(tmp_path / "a.flac")
    saved = timbrel.load(tmp_path / "a.flac").samples
    assert 0.97 < saved.max() < 1 and snr(saved, samples * saved.std() / samples.std()) > 50


def test_very_quiet_audio_is_not_lost_to_16_bits(phrase, tmp_path):
    Audio(phrase.samples / 1000, 24000).save(tmp_path / "a.wav")
    assert snr(timbrel.load(tmp_path / "a.wav").samples * 1000, phrase.samples) > 50


@pytest.mark.parametrize("seed", range(4))
def test_limiter_holds_the_ceiling_in_any_blocks(seed):
    samples = noise((2, 12000), 0.1, seed)
    samples[:, 6000:6500] *= 30
    whole = np.concatenate(list(limited([samples], 8000, 1.0)), axis=1)
    pieces = np.concatenate(list(limited(random_pieces(samples, seed, 300), 8000, 1.0)), axis=1)
    np.testing.assert_allclose(pieces, whole, atol=1e-6)
    assert abs(whole).max() <= 1 + 1e-6
    np.testing.assert_allclose(whole[:, :5900], samples[:, :5900], atol=1e-7)


@pytest.mark.parametrize("suffix", ["wav", "flac", "aiff", "mp3", "ogg", "opus", "m4a", "mkv"])
def test_tags_and_chapters_are_kept_with_a_line_from_timbrel(cli, phrase, tmp_path, suffix):
    tags = {"title": "Größe «1»", "artist": "Ada", "comment": "Reel 4"}
    source = encoded(phrase.samples, 24000, "mp3", "libmp3lame", tags=tags, chapters=CHAPTERS)
    (tmp_path / "in.mp3").write_bytes(source)
    assert cli("restore", "in.mp3", "-o", f"out.{suffix}").code == 0
    details = timbrel.load(f"out.{suffix}").details
    assert (details.tags["title"], details.tags["artist"]) == ("Größe «1»", "Ada")
    assert details.tags["comment"].startswith("Reel 4\nRestored by Timbrel")
    kept = [(c["metadata"]["title"], c["start"] * c["time_base"]) for c in details.chapters]
    assert kept == [("Part 0", 0), ("Part 1", Fraction(7, 10))]


def test_broadcast_wav_fields_are_kept(cli, phrase, tmp_path):
    fields = {
        "description": "Side A",
        "originator": "Archive",
        "originator_reference": "REF-7",
        "origination_date": "1969-07-20",
        "origination_time": "20:17:40",
        "time_reference": "16000",
        "coding_history": "A=ANALOGUE",
    }
    samples = at_rate(phrase, 16000).samples
    source = encoded(samples, 16000, "wav", "pcm_s24le", {"write_bext": "1"}, fields)
    (tmp_path / "in.wav").write_bytes(source)
    assert cli("restore", "in.wav", "-o", "out.wav").code == 0
    written = (tmp_path / "out.wav").read_bytes()
    before, after = (each[each.index(b"bext") + 8 :][:612] for each in (source, written))
    assert after[:338] == before[:338] and after[602:] == b"A=ANALOGUE"
    assert int.from_bytes(after[338:346], "little") == 24000  # the same second, at the new rate


@pytest.mark.parametrize("delay_s", [0, 0.3])
@pytest.mark.parametrize("suffix", ["mp4", "mkv"])
def test_video_keeps_its_picture_and_its_sync(cli, phrase, suffix, delay_s):
    write_video("in.mp4", at_rate(phrase, 48000).samples, 48000, delay_s)
    assert cli("restore", "in.mp4", "-o", f"out.{suffix}").code == 0
    pictures, sounds = [], []
    for name in ("in.mp4", f"out.{suffix}"):
        with av.open(name) as media:
            late = media.streams.audio[0].start_time * media.streams.audio[0].time_base
            late -= media.streams.video[0].start_time * media.streams.video[0].time_base
            pictures.append([bytes(packet) for packet in media.demux(video=0)])
        sounds.append(np.pad(timbrel.load(name).samples, (round(late * 48000), 0)))
    assert pictures[0] == pictures[1]
    assert abs(lag(*sounds)) <= 48


def test_nothing_is_overwritten_unasked(cli, phrase, tmp_path):
    phrase.save("in.wav")
    before = (tmp_path / "in.wav").read_bytes()
    phrase.save("out.wav")
    assert cli("restore", "in.wav", "-o", "out.wav").failed_with("--overwrite")
    with pytest.raises(TimbrelError, match="overwrite=True"):
        phrase.save("in.wav")
    assert (tmp_path / "in.wav").read_bytes() == before
    assert cli("restore", "in.wav", "-o", "out.wav", "--overwrite").code == 0
    assert "Restored" in timbrel.load("out.wav").details.tags["comment"]


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on file size")
def test_full_disk_leaves_the_old_output_and_no_draft(phrase, tmp_path):
    import resource

    phrase.save(tmp_path / "in.wav")
    (tmp_path / "out.wav").write_text("old")
    ran = subprocess.run(
        [*COMMAND, "resynth", "in.wav", "-o", "out.wav", "--overwrite"],
        cwd=tmp_path,
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (20000, 20000)),
    )
    assert ran.returncode == 1 and ran.stderr.count("\n") == 1 and "too large" in ran.stderr
    assert sorted(path.name for path in tmp_path.iterdir()) == ["in.wav", "out.wav"]
    assert (tmp_path / "out.wav").read_text() == "old"


def test_interrupt_leaves_no_file(cli, phrase, tmp_path, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    phrase.save("in.wav")
    monkeypatch.setattr("timbrel.audio.write.packets", interrupted)
    assert cli("restore", "in.wav", "-o", "out.wav").code == 130
    assert [path.name for path in tmp_path.iterdir()] == ["in.wav"]


@pytest.mark.parametrize("suffix", ["wav", "flac", "mp3", "m4a"])
def test_tag_that_is_not_utf8_does_not_stop_a_file(tmp_path, suffix):
    path = tmp_path / "old.wav"
    timbrel.Audio(np.zeros(4000), 8000, Details(tags={"title": "cafX noir"})).save(path)
    path.write_bytes(path.read_bytes().replace(b"cafX", b"caf\xe9"))
    timbrel.load(path).save(tmp_path / f"new.{suffix}")
    title = timbrel.load(tmp_path / f"new.{suffix}").details.tags["title"]
    assert title == "café noir"
