from pathlib import Path

import numpy as np
import pytest
from helpers import at_rate

import timbrel
from timbrel.dsp.envelope import envelope_of_spectrum
from timbrel.dsp.stft import stft
from timbrel.training.corpus import Corpus
from timbrel.training.crops import clips_of, split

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
    crops = split(clips_of([Corpus(Path("corpus"))]))[0]
    crop = crops.draw(np.random.default_rng(0), 8000, 1.5, np.array([4000]))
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
    crops = split(clips_of([Corpus(Path("corpus"))]))[0]
    crop, predicted = crops.draw_pair(np.random.default_rng(1), 48)
    true = envelope_of_spectrum(stft(crop.samples), crops.convention)
    assert abs(true - predicted)[true > -5].mean() < 0.01
