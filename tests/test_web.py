"""The page, in a real Chromium."""

import json
import os
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.request

import numpy as np
import pytest
from helpers import COMMAND, EXAMPLES, at_rate, snr
from media import encoded, write_film
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import timbrel
from timbrel.audio.mastering import lufs
from timbrel.audio.recognise import is_video


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The running page. Stopping it must leave nothing behind."""
    scratch = tmp_path_factory.mktemp("scratch")
    server = subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch)},
    )
    yield server.stdout.readline().strip()
    server.send_signal(signal.SIGTERM)
    server.communicate(timeout=60)
    assert os.name == "nt" or not list(scratch.glob("timbrel*"))


@pytest.fixture
def browser(address, tmp_path):
    if not (driver := shutil.which("chromedriver")):
        pytest.skip("needs Chromium and its driver")
    options = webdriver.ChromeOptions()
    for flag in (
        *("headless", "no-sandbox", "disable-dev-shm-usage", "window-size=1280,1100"),
        "autoplay-policy=no-user-gesture-required",
        *("use-fake-device-for-media-stream", "use-fake-ui-for-media-stream"),
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.get(address)
        yield chrome


def until(browser, condition):
    return WebDriverWait(browser, 120, 0.1).until(lambda _: condition())


def found(browser, selector):
    def shown():
        each = browser.find_elements(By.CSS_SELECTOR, selector)
        return next((one for one in each if one.is_displayed()), None)

    return until(browser, shown)


def says(browser, words, where="#status"):
    until(browser, lambda: words in browser.find_element(By.CSS_SELECTOR, where).text)


def add(browser, *paths, box="choose"):
    until(browser, lambda: "MB" in browser.find_element(By.ID, "limits").text)
    browser.find_element(By.ID, box).send_keys("\n".join(map(str, paths)))


def player(browser, name):
    return browser.execute_script(f"return document.getElementById('player').{name}")


def downloaded(browser, folder, name):
    says(browser, f"Ready: {name}")
    found(browser, "#download").click()
    until(browser, (folder / name).exists)
    return folder / name


def test_each_job_runs_from_upload_to_download(browser, address, tmp_path, restorer):
    add(browser, tape := EXAMPLES / "old-tape.mp3")
    found(browser, "#start").click()
    restored = timbrel.load(downloaded(browser, tmp_path, "old-tape-restored.flac"))
    assert snr(restored.samples, restorer(tape).samples) > 40
    says(browser, "Diagnosis: speech at", "#findings")
    browser.save_screenshot(tmp_path / "restored.png")

    found(browser, "#more summary").click()
    found(browser, "[value=convert]").click()
    says(browser, "other settings")
    found(browser, "[aria-label='Hear george']").click()
    until(browser, lambda: browser.execute_script("return sample.currentTime"))
    found(browser, "[name=loudness] [value='-16']").click()
    found(browser, "#start").click()
    converted = timbrel.load(downloaded(browser, tmp_path, "old-tape-converted.flac"))
    assert lufs(converted) == pytest.approx(-16, abs=0.3)
    browser.save_screenshot(tmp_path / "converted.png")

    found(browser, "[value=age]").click()
    add(browser, tape, box="reference")
    says(browser, "old-tape", "#reference-name")
    found(browser, "#start").click()
    aged = timbrel.load(downloaded(browser, tmp_path, "old-tape-aged.flac"))
    assert aged.duration == restored.duration

    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    asked = {e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")}
    assert address in asked
    assert all(url.startswith((address, "blob:", "data:", "chrome")) for url in asked)


def test_one_player_switches_at_the_same_moment_and_loudness(browser, tmp_path, speech):
    (path := tmp_path / "a.aiff").write_bytes(
        encoded(speech.samples / 4, 24000, "aiff", "pcm_s16be")
    )
    add(browser, path)
    until(browser, lambda: player(browser, "duration"))
    found(browser, "#more summary").click()
    found(browser, "[name=loudness] [value='-16']").click()
    found(browser, "#start").click()
    says(browser, "Ready")
    quieter_db = 20 * np.log10(player(browser, "volume"))
    assert quieter_db == pytest.approx(lufs(timbrel.load(path)) + 16, abs=0.3)
    player(browser, "currentTime = 2")
    for side in ("before", "removed"):
        found(browser, f"[data-side={side}]").click()
        until(browser, lambda: player(browser, "readyState") > 1)
        assert player(browser, "src").endswith(f"{side}.flac")
        assert (player(browser, "currentTime"), player(browser, "volume")) == (2, 1)


def test_work_outlasts_a_reload_and_can_be_stopped(browser, tmp_path, speech):
    timbrel.Audio(np.resize(speech.samples, 120 * 24000), 24000).save(tmp_path / "long.wav")
    add(browser, tmp_path / "long.wav")
    found(browser, "#start").click()
    says(browser, "Working")
    browser.refresh()
    found(browser, "#stop").click()
    says(browser, "Stopped")


def test_dropped_files_replace_the_last_and_keep_their_names(browser, tmp_path, phrase):
    add(browser, EXAMPLES / "clean.flac")
    says(browser, "clean.flac", "#files")
    write_film(video := tmp_path / "a.mp4", at_rate(phrase, 48000).samples)
    stem = "An interview " * 9 + "in full"
    cut = (EXAMPLES / "old-tape.mp3").read_bytes()[:20000]
    opened = browser.execute_script(
        """const dataTransfer = new DataTransfer();
        for (const [name, bytes] of arguments[0])
          dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
        const drop = new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true });
        return document.getElementById("files").dispatchEvent(drop);""",
        [[f"{stem}.mp4", list(video.read_bytes())], ["cut.mp3", list(cut)]],
    )
    assert not opened
    says(browser, "all 2", "#start")
    found(browser, "#start").click()
    assert is_video(downloaded(browser, tmp_path, f"{stem}-restored.mp4"))
    says(browser, "damaged: cut short", "#files")
    found(browser, "#files li:last-child button").click()
    assert "--" not in found(browser, "#status").text
    browser.set_window_size(390, 800)
    browser.save_screenshot(tmp_path / "damaged.png")
    found(browser, "#salvage").click()
    assert 1 < timbrel.load(downloaded(browser, tmp_path, "cut-restored.flac")).duration < 6


def test_errors_are_plain_words_and_a_recording_works(browser, tmp_path):
    says(browser, "MB", "#limits")
    found(browser, "#start").click()
    says(browser, "add a recording first", "#problem")
    name = "a&b.wav" if os.name == "nt" else "<img src=x onerror=document.title=1>.wav"
    (path := tmp_path / name).write_text("no sound")
    add(browser, path)
    says(browser, f"{name}: not an audio file", "#problem")
    assert browser.title == "Timbrel"
    browser.save_screenshot(tmp_path / "error.png")

    found(browser, "#record").click()
    says(browser, "Stop", "#record")
    time.sleep(1.5)
    found(browser, "#record").click()
    says(browser, "recording", "#files")
    found(browser, "#start").click()
    assert timbrel.load(downloaded(browser, tmp_path, "recording-restored.flac")).duration > 0.3


def test_report_fits_a_phone_and_covers_all_of_a_long_file(browser, cli, speech, tmp_path):
    timbrel.Audio(np.resize(speech.samples, 45 * 24000), 24000).save(name := "long" * 20 + ".wav")
    assert cli("restore", name, "-o", "a.wav", "--fix", "hum", "--report", "a.html").code == 0
    phone = {"width": 360, "height": 800, "deviceScaleFactor": 1, "mobile": True}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", phone)
    browser.get((tmp_path / "a.html").as_uri())
    widths = "return [...document.querySelectorAll('html, div')].map((each) => each.scrollWidth)"
    assert max(browser.execute_script(widths)) <= 360
    length = "return document.querySelector('audio').duration"
    assert until(browser, lambda: browser.execute_script(length)) == pytest.approx(45, abs=0.5)
    browser.save_screenshot(tmp_path / "report.png")


def status(url, body=None, **headers):
    request = urllib.request.Request(url, body and json.dumps(body).encode(), headers)
    try:
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request).status
    except urllib.error.HTTPError as error:
        return error.code


def test_page_serves_only_itself_and_only_to_itself(address):
    assert address.startswith("http://127.0.0.1:") and status(address) == 200
    assert status(address, Host="elsewhere.invalid") == 403
    assert status(address, Origin="http://elsewhere.invalid") == 403
    assert status(f"{address}files/") == 404
    assert status(f"{address}files/..%2f..%2f{(EXAMPLES / 'clean.flac').as_posix()}") == 404
