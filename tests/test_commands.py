import gc
import shutil
import subprocess
import sys
import threading
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from helpers import COMMAND, EXAMPLES, noise, snr
from media import encoded

import timbrel
from timbrel.bundle import SHIPPED
from timbrel.runtime.engine.session import onnxruntime


def listing(folder):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


@pytest.fixture
def archive(cli, phrase):
    for name in ("a.wav", "a.mp3", "b.WAV", "deep/er/c.flac"):
        phrase.save(Path("tapes", name))
    shutil.copy("tapes/a.wav", "tapes/no suffix")
    Path("tapes/notes.txt").write_text("Reel 4")
    Path("tapes/._a.wav").write_bytes(b"\0\5\26\7")
    return ["a-mp3.flac", "a-wav.wav", "b.wav", "deep/er/c.flac", "no suffix.flac"]


def test_mel_then_vocode_equals_resynth_and_the_library(cli, phrase, vocoder):
    phrase.save("in.wav")
    assert cli("mel", "in.wav", "-o", "in.npz").code == 0
    assert cli("vocode", "in.npz", "-o", "two-step.wav", "--threads", 1).code == 0
    assert cli("resynth", "in.wav", "-o", "one-step.wav").code == 0
    expected = vocoder(timbrel.mel(timbrel.load("in.wav"))).samples
    for name in ("two-step.wav", "one-step.wav"):
        assert snr(timbrel.load(name).samples, expected) > 50


def test_mono_job_says_that_it_mixed_the_channels(cli, phrase):
    timbrel.Audio([phrase.samples] * 2, 24000).save("in.wav")
    assert "mixed to mono" in cli("resynth", "in.wav", "-o", "out.wav").err


def test_folder_is_mirrored(cli, archive):
    assert cli("restore", "tapes", "-o", "tapes/out").code == 0
    assert listing("tapes/out") == archive
    assert "0 written, 5 already done" in cli("restore", "tapes", "-o", "tapes/out").err


def test_folders_of_mels_keep_their_stems(cli, archive):
    assert cli("mel", "tapes/deep", "-o", "mels").code == 0
    assert "1 already done" in cli("mel", "tapes/deep", "-o", "mels").err
    assert cli("vocode", "mels", "-o", "out", "--format", "MP3").code == 0
    assert (listing("mels"), listing("out")) == (["er/c.npz"], ["er/c.mp3"])


def test_bad_file_does_not_stop_the_rest_and_a_rerun_does_what_is_left(cli, archive, phrase):
    Path("tapes/aa.wav").write_bytes(b"RIFF")
    ran = cli("resynth", "tapes", "-o", "out")
    assert (
        ran.code == 1 and "aa.wav" in ran.err and "5 written, 0 already done, 1 failed" in ran.err
    )
    assert listing("out") == archive
    phrase.save("tapes/aa.wav", overwrite=True)
    ran = cli("resynth", "tapes", "-o", "out")
    assert ran.code == 0 and "1 written, 5 already done" in ran.err


def test_old_outputs_never_pass_for_new(cli, archive):
    assert cli("resynth", "tapes", "-o", "out").code == 0
    ran = cli("resynth", "tapes", "-o", "out", "--quality", "fast")
    assert ran.code == 1 and "0 already done, 5 failed" in ran.err
    timbrel.Audio(noise(9000, 0.1), 24000).save("tapes/b.WAV", overwrite=True)
    assert "4 already done, 1 failed" in cli("resynth", "tapes", "-o", "out").err
    assert "5 written" in cli("resynth", "tapes", "-o", "out", "--overwrite").err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("missing.wav -o out.wav", "no such file"),
        ("tapes/a.wav -o out.xyz", "cannot write .xyz"),
        ("tapes/a.wav -o out.wav --format mp3", "contradicts"),
        ("tapes -o out.wav", "must be a folder"),
        ("tapes -o tapes", "must not be the input"),
        ("tapes -o -", "one input"),
        ("tapes -o out --model vocoder", "not a restorer"),
    ],
)
def test_mistaken_arguments_are_named(cli, archive, arguments, cause):
    assert cli("restore", *arguments.split()).failed_with(cause)


def test_many_files_in_processes_match_one_at_a_time(cli):
    for number in range(16):
        timbrel.Audio(noise(3000, 0.1, number), 16000).save(f"in/{number}.wav")
    assert cli("restore", "in", "-o", "many", "--threads", 2).code == 0
    assert cli("restore", "in", "-o", "one", "--threads", 1).code == 0
    assert listing("many") == listing("in")
    for name in listing("in"):
        assert Path("many", name).read_bytes() == Path("one", name).read_bytes()


def test_dask_cluster_does_the_same_work(cli, archive):
    from distributed import LocalCluster

    Path("tapes/bad.wav").write_bytes(b"RIFF")
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=2, threads_per_worker=1, processes=False, **settings) as cluster:
        ran = cli("restore", "tapes", "-o", "out", "--scheduler", cluster.scheduler_address)
    assert ran.code == 1 and "bad.wav" in ran.err
    assert listing("out") == archive
    gc.collect()  # what Dask logs of its dropped futures must not reach a later test


def test_dask_cluster_with_no_workers_is_an_error(cli, archive, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr("timbrel.jobs.batch.PATIENCE_S", 2)
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    with LocalCluster(n_workers=0, processes=False, **settings) as cluster:
        ran = cli("mel", "tapes", "-o", "out", "--scheduler", cluster.scheduler_address)
    assert ran.code == 1 and "has no workers" in ran.err
    gc.collect()


def test_pipe_gives_sound_before_its_input_ends(speech, restorer, tmp_path):
    wav = bytearray(encoded(speech.samples, 24000, "wav", "pcm_s16le"))
    at = wav.index(b"data") + 4
    wav[4:8] = wav[at : at + 4] = b"\xff" * 4  # no length, as FFmpeg writes to a pipe
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "restore", "-", "-o", "-"], **pipes) as process:
        watchdog = threading.Timer(30, process.kill)
        watchdog.start()
        process.stdin.write(wav[:48000])  # one second
        process.stdin.flush()
        early = process.stdout.raw.read(1)
        while len(early) < 12000 and (more := process.stdout.raw.read(12000)):
            early += more
        rest = process.communicate(wav[48000:])[0]
        watchdog.cancel()
    assert process.returncode == 0 and len(early) >= 12000
    (tmp_path / "out.wav").write_bytes(early + rest)
    stream = restorer.stream(speech.rate)
    streamed = np.r_[stream.push(speech.samples), stream.flush()]
    assert snr(timbrel.load(tmp_path / "out.wav").samples, streamed) > 50


@pytest.mark.parametrize(
    ("command", "suffix"), [("restore", "flac"), ("resynth", "wav"), ("mel", "npz")]
)
def test_memory_does_not_grow_with_length(cli, speech, command, suffix, monkeypatch):
    monkeypatch.setattr("timbrel.files.SPOOL_BYTES", 1000)
    peaks = []
    for seconds in (45, 150):
        timbrel.Audio(np.resize(speech.samples, seconds * 24000), 24000).save(f"{seconds}.wav")
        tracemalloc.start()
        assert (
            cli(command, f"{seconds}.wav", "-o", f"out{seconds}.{suffix}", "--threads", 1).code == 0
        )
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < peaks[0] + 4e6  # the longer file's samples alone are 10 MB more


def test_models_lists_each_with_its_card_within_the_size_limit(cli):
    shown = cli("models").out
    for name in ("restorer", "vocoder"):
        assert (SHIPPED / name / "card.md").read_text(encoding="utf-8") in shown
    models = [path.parent for path in SHIPPED.rglob("manifest.json")]
    assert 30e6 < sum(path.stat().st_size for each in models for path in each.iterdir()) < 40e6


def test_missing_extra_gives_the_install_command(cli, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    timbrel.Audio(noise(999, 0.1), 8000).save("a.wav")
    ran = cli("mel", "a.wav", "-o", "a.npz", "--scheduler", "127.0.0.1:1")
    assert ran.failed_with('pip install ".[dask]"')


def test_resynthesis_does_not_turn_a_dc_offset_into_rumble(cli, speech):
    timbrel.Audio(speech.samples + 0.2, 24000).save("in.wav")
    assert cli("resynth", "in.wav", "-o", "out.wav").code == 0
    assert abs(timbrel.load("out.wav").samples[:2000]).max() < 0.005


def test_reader_that_leaves_early_causes_no_traceback():
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [*COMMAND, "resynth", EXAMPLES / "clean.flac", "-o", "-"], **pipes
    ) as process:
        assert process.stdout.read(4) == b"RIFF"
        process.stdout.close()
        assert process.stderr.read().count(b"\n") == 1
    assert process.returncode == 1


@pytest.mark.skipif("CUDAExecutionProvider" in onnxruntime.get_available_providers(), reason="GPU")
def test_cuda_without_its_provider_is_a_clear_error(cli, phrase):
    phrase.save("a.wav")
    assert cli("restore", "a.wav", "-o", "b.wav", "--device", "cuda").failed_with("onnxruntime-gpu")
