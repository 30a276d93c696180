import numpy as np
import pytest
from helpers import at_rate, db, lag, tone
from media import encoded, write_video

import timbrel
from timbrel import TimbrelError

KINDS = {
    **{
        name: ("wav", f"pcm_{name}") for name in ("u8", "s16le", "s24le", "s32le", "f32le", "mulaw")
    },
    "rf64": ("wav", "pcm_s24le", {"rf64": "always"}),
    "flac": ("flac", "flac"),
    "aiff": ("aiff", "pcm_s16be"),
    "mp3": ("mp3", "libmp3lame"),
    "opus": ("ogg", "libopus"),
    "ogg-flac": ("ogg", "flac"),
    "m4a": ("ipod", "aac"),
    "webm": ("webm", "libopus"),
}


@pytest.fixture(scope="module")
def samples(speech):
    return at_rate(speech, 48000).samples


@pytest.mark.parametrize("kind", KINDS)
def test_every_format_is_read_by_content_at_its_level(samples, tmp_path, kind):
    path = tmp_path / "старая запись: 録音 %d.WMA"
    path.write_bytes(encoded(samples, 48000, *KINDS[kind]))
    audio = timbrel.load(path)
    assert (audio.rate, audio.channels) == (48000, 1)
    assert len(audio.samples) == pytest.approx(len(samples), abs=48 if kind == "m4a" else 0)
    assert db(audio.samples) == pytest.approx(db(samples), abs=0.6)
    assert lag(audio.samples, samples) == 0


@pytest.mark.parametrize("unknown", [b"\xff\xff\xff\xff", b"\0\0\0\0"])
def test_wav_header_with_no_length(samples, tmp_path, unknown):
    content = bytearray(encoded(samples, 48000, *KINDS["s16le"]))
    at = content.index(b"data") + 4
    content[4:8] = content[at : at + 4] = unknown
    (tmp_path / "a.wav").write_bytes(content)
    assert len(timbrel.load(tmp_path / "a.wav").samples) == len(samples)


@pytest.mark.parametrize("kind", ["mp3", "flac"])
def test_cover_art_and_a_trailing_tag_are_passed_over(samples, tmp_path, kind):
    content = encoded(samples, 48000, *KINDS[kind], cover=True) + b"TAG".ljust(128, b" ")
    (tmp_path / f"a.{kind}").write_bytes(content)
    assert len(timbrel.load(tmp_path / f"a.{kind}").samples) == len(samples)


def _scribbled(content):
    middle = len(content) // 2
    return content[:middle] + np.random.default_rng(0).bytes(1500) + content[middle + 1500 :]


@pytest.mark.parametrize("kind", ["s16le", "rf64", "flac", "aiff", "mp3", "opus", "webm"])
def test_cut_file_is_refused_unless_salvaged(cli, samples, tmp_path, kind):
    content = encoded(samples, 48000, *KINDS[kind])
    (tmp_path / "cut.bin").write_bytes(content[: len(content) * 6 // 10])
    assert cli("mel", "cut.bin", "-o", "a.npz").failed_with("cut.bin", "cut short", "--salvage")
    assert not (tmp_path / "a.npz").exists()
    ran = cli("mel", "cut.bin", "-o", "a.npz", "--salvage", "--quiet")
    assert ran.code == 0 and "salvaged: cut short" in ran.err
    assert 0.3 < timbrel.load_mel("a.npz").samples * 2 / len(samples) < 0.7


@pytest.mark.parametrize("kind", ["flac", "mp3", "opus", "m4a"])
def test_corrupt_file_is_refused_and_salvage_keeps_its_timing(samples, tmp_path, kind):
    (tmp_path / "bad").write_bytes(_scribbled(encoded(samples, 48000, *KINDS[kind])))
    with pytest.raises(TimbrelError, match=r"bad: .*(corrupt|cut short)"):
        timbrel.load(tmp_path / "bad")
    with pytest.warns(UserWarning, match="corrupt"):
        salvaged = timbrel.load(tmp_path / "bad", salvage=True).samples
    assert len(salvaged) == pytest.approx(len(samples), rel=0.03)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"Dear diary,\n" * 200, "not an audio file"),
        (encoded(np.zeros(9), 8000, *KINDS["s16le"])[:-18], "no audio"),
        (encoded([0.1, np.nan, np.inf] * 999, 8000, *KINDS["f32le"]), "non-finite"),
        (encoded(np.zeros(999), 1000, *KINDS["s16le"]), "sample rate"),
    ],
    ids=range(5),
)
@pytest.mark.parametrize("command", ["restore", "resynth", "mel"])
def test_bad_file_gives_one_line_and_no_output(cli, tmp_path, command, content, cause):
    (tmp_path / "in.wav").write_bytes(content)
    ran = cli(command, "in.wav", "-o", "out.npz" if command == "mel" else "out.wav")
    assert ran.failed_with("in.wav", cause)
    assert [path.name for path in tmp_path.iterdir()] == ["in.wav"]


def test_video_with_no_sound(cli):
    write_video("mute.mp4", None, 0)
    assert cli("restore", "mute.mp4", "-o", "a.wav").failed_with("mute.mp4", "no audio track")


def test_playlist_is_not_followed(phrase, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    phrase.save("other.wav")
    (tmp_path / "list.wav").write_text("ffconcat version 1.0\nfile other.wav\n")
    with pytest.raises(TimbrelError, match="not an audio file"):
        timbrel.load("list.wav")


def test_audio_takes_either_layout_and_integer_pcm():
    left = tone(440, 8000, 500)
    planes = np.stack([left, -left])
    np.testing.assert_array_equal(timbrel.Audio(planes.T, 8000).samples, planes)
    pcm = np.rint(left * 32768).astype(np.int16)
    np.testing.assert_allclose(timbrel.Audio(pcm, 8000).samples, left, atol=2e-5)


@pytest.mark.parametrize(
    ("samples", "rate"),
    [([], 8000), ([np.nan], 8000), ([0.0], 0), ([0.0], 8000.5), (np.zeros((40, 40)), 8000)],
)
def test_audio_refuses_what_cannot_be_audio(samples, rate):
    with pytest.raises(TimbrelError):
        timbrel.Audio(samples, rate)


def test_joined_mp3_files_are_read_whole(samples, tmp_path):
    (tmp_path / "a.mp3").write_bytes(
        2 * encoded(samples, 48000, *KINDS["mp3"], tags={"title": "A"})
    )
    assert len(timbrel.load(tmp_path / "a.mp3").samples) == pytest.approx(
        2 * len(samples), abs=4000
    )
