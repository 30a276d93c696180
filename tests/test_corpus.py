from pathlib import Path

import numpy as np
import pytest
from helpers import at_rate

import timbrel
from timbrel.dsp.logmel import to_log_mel
from timbrel.dsp.stft import stft
from timbrel.training.data.corpus import Corpus
from timbrel.training.data.metadata import read_metadata
from timbrel.training.data.sampler import Sampler, clips_of
from timbrel.training.tasks.conversion.voices import voice_names

TEXT = 'He said "no", twice'


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_bytes(text.encode())


@pytest.mark.parametrize(
    ("audio", "transcript", "content", "speaker"),
    [
        ("ann/take.mp3", "ann/take.TXT", "{}\n", "data/ann"),
        ("wavs/LJ001-0001.wav", "metadata.csv", "LJ001-0001|He said 2|{}\n", "lj"),
        ("LJ001-0001.wav", "metadata.csv", 'LJ001-0001|"He said ""no"", twice"', "lj"),
        ("a.wav", "Metadata.csv", 'Reel 4\nfile;text\nA.wav;"He said ""no"", twice"', "data"),
        ("wav48/p9/p9_001_mic1.flac", "txt/p9/p9_001.txt", "{}\n", "p9"),
        ("19/8/19-8-0001.flac", "19/8/19-8.trans.txt", "19-8-0000 NO\n19-8-0001 {}\n", "19"),
        ("7/8/7_8_000001_000002.wav", "7/8/7_8_000001_000002.normalized.txt", "{}", "7"),
    ],
)
@pytest.mark.parametrize("untidy", [False, True])
def test_layouts_give_speaker_and_text(cli, phrase, audio, transcript, content, speaker, untidy):
    for name in {audio, audio.replace("mic1", "mic2")}:
        phrase.save(f"data/{name}")
    content = content.format(TEXT)
    write(
        f"data/{transcript}",
        "\ufeff" + f"\n{content}\n\n".replace("\n", "\r\n") if untidy else content,
    )
    assert cli("corpus", "data", "-o", "corpus").code == 0
    (clip,) = Corpus(Path("corpus")).index.clips
    assert (clip.speaker, clip.text) == (speaker, TEXT)


def test_true_bandwidth_is_recorded_and_bad_files_are_reported(cli, phrase):
    at_rate(at_rate(phrase, 8000), 48000).save("data/upsampled.wav")
    timbrel.Audio(np.zeros(24000), 24000).save("data/silent.wav")
    write("data/broken.flac", "fLaC")
    ran = cli("corpus", "data", "-o", "corpus")
    assert ran.code == 0 and "broken.flac: skipped" in ran.err and "silent.wav: skipped" in ran.err
    (clip,) = Corpus(Path("corpus")).index.clips
    assert clip.bandwidth_hz == pytest.approx(3900, abs=200)
    assert cli("corpus", "data", "-o", "corpus").failed_with("already exists")


def test_pitch_labels_follow_a_change_of_speed(cli):
    buzz = (np.arange(72000) % 120) / 120 - 0.5  # 200 Hz
    timbrel.Audio(buzz, 24000).save("data/buzz.wav")
    cli("corpus", "data", "-o", "corpus")
    sampler = Sampler(clips_of([Corpus(Path("corpus"))]))
    crop = sampler.draw(np.random.default_rng(0), 8000, 1.5, np.array([4000]))
    heard = abs(np.fft.rfft(crop.samples, 24000)).argmax()
    assert heard == pytest.approx(300, abs=6) and crop.pitch * 24000 == pytest.approx(heard, abs=2)


def test_predicted_mels_line_up_with_their_audio(cli, phrase):
    phrase.save("data/a.wav")
    phrase.save("data/unpaired.wav")
    phrase.save("data/wrong.wav")
    values = timbrel.mel(phrase, "tacotron2").values
    Path("mels").mkdir()
    np.save("mels/a.npy", values[:, :-1] - 1)  # a frame short, and at another level
    np.save("mels/wrong.npy", values[:, :80])
    ran = cli("corpus", "data", "--mels", "mels", "--preset", "tacotron2", "-o", "corpus")
    assert "no mel file" in ran.err and "80 frames" in ran.err
    sampler = Sampler(clips_of([Corpus(Path("corpus"))]))
    crop, predicted = sampler.draw_pair(np.random.default_rng(1), 48)
    true = to_log_mel(stft(crop.samples), sampler.convention)
    assert abs(true - predicted)[true > -5].mean() < 0.01


@pytest.mark.parametrize(
    ("files", "inputs", "speakers", "voices"),
    [
        ("ann/wavs/1 bob/wavs/1", "ann/wavs bob/wavs", "ann bob", "ann bob"),
        ("all/ann/wavs/1 all/bob/Audio/1", "all", "all/ann all/bob", "ann bob"),
        ("ann/wavs/LJ001-0001 bob/wavs/LJ001-0001", "ann bob", "ann bob", "ann bob"),
        ("ann/day1/1 bob/day1/1", "ann/day1 bob/day1", "ann/day1 bob/day1", "ann/day1 bob/day1"),
        ("ann/1 bob/1", "ann/1.wav bob/1.wav", "ann bob", "ann bob"),
    ],
)
def test_folders_of_one_name_are_different_speakers(cli, phrase, files, inputs, speakers, voices):
    for name in files.split():
        phrase.save(f"{name}.wav")
    assert cli("corpus", *inputs.split(), "-o", "corpus").code == 0
    clips = clips_of([Corpus(Path("corpus"))])
    assert [clip.speaker for _, clip in clips] == speakers.split()
    assert list(voice_names(clips).values()) == voices.split()


@pytest.mark.parametrize(
    "table",
    [
        'a.wav,"Well, that is the first one.",Ann Lee\nb.wav,And the second.,Bob',
        "a|Well, that is the first one.|ann\nb|And the second.|bob",
        "a|ann|Well, that is the first one.\nb|bob|And the second.",
        "a\tWell, that is the first one.\t2.5\nb\tAnd the second.\t1.25",
        'a,"Well, that is\nthe first one."\nb,And the second.',
        'a|"Well, that is\r\nthe first one."\r\nb|And the second.',
        "a|Well, that is the 1st one.|Well, that is the first one.\nb|And the second.",
        "a.wav,Well, that is the first one.\nb.wav,And the second.",
        'Reel 4,,\n,,\nSpeaker,File,Text\nann,wavs/A.wav,"Well, that is the first one."\n'
        "bob,wavs/b.wav,And the second.\n,,",
        "id;notes;Transcript\na;a long remark, longer than the text;Well, that is the first one.\n"
        "b;;And the second.",
    ],
)
def test_metadata_gives_the_transcripts_whatever_else_it_holds(tmp_path, table):
    write(tmp_path / "metadata.csv", table)
    texts = read_metadata(tmp_path / "metadata.csv")
    assert (texts["a"], texts["b"]) == ("Well, that is the first one.", "And the second.")


def test_metadata_keeps_bare_quotes_and_refuses_two_texts(tmp_path):
    write(table := tmp_path / "metadata.csv", 'a|"It opens|"It opens\nb|and shuts."|and shuts."')
    assert read_metadata(table) == {"a": '"It opens', "b": 'and shuts."'}
    write(table, "a|The weather is fine today.|Il fait beau aujourd'hui.")
    with pytest.raises(timbrel.TimbrelError, match="which column"):
        read_metadata(table)


def test_transcript_of_a_long_file_is_not_dropped_in_silence(cli, speech, monkeypatch):
    for module in ("labels", "prepare"):
        monkeypatch.setattr(f"timbrel.training.data.{module}.CLIP_SECONDS", 2)
    speech.save("data/long.wav")
    write("data/long.txt", TEXT)
    assert "long.wav: kept without its text: over 3 s" in cli("corpus", "data", "-o", "corpus").err
