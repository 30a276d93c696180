"""The page, in a real Chromium."""

import json
import os
import shutil
import signal
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from helpers import COMMAND, EXAMPLES, snr
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.support.wait import WebDriverWait

import timbrel


@pytest.fixture(scope="module")
def address(tmp_path_factory):
    """The running page. Stopping it must leave nothing behind."""
    scratch = tmp_path_factory.mktemp("scratch")
    server = subprocess.Popen(
        [*COMMAND, "serve", "--port", "0", "--no-browser"],
        stdout=subprocess.PIPE,
        text=True,
        env=os.environ | {"TMPDIR": str(scratch), "GRADIO_ALLOWED_PATHS": str(EXAMPLES)},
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
        *("use-fake-device-for-media-stream", "use-fake-ui-for-media-stream"),
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ):
        options.add_argument(f"--{flag}")
    options.add_experimental_option("prefs", {"download.default_directory": str(tmp_path)})
    options.set_capability("goog:loggingPrefs", {"performance": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as chrome:
        chrome.get(address)
        yield chrome


def found(browser, selector, by=By.CSS_SELECTOR):
    return WebDriverWait(browser, 120).until(lambda _: browser.find_element(by, selector))


def press(browser, words):
    def shown(_):
        path = f"//button[normalize-space()='{words}' and not(@disabled) and not(@tabindex='-1')]"
        return next((b for b in browser.find_elements(By.XPATH, path) if b.is_displayed()), None)

    WebDriverWait(browser, 120).until(shown).click()


def upload(browser, box, path):
    found(browser, f"#{box} input[type=file]").send_keys(str(path))
    found(browser, f"#{box} button[aria-label=Clear]")


def downloaded(browser, folder, ending):
    found(browser, "img[src*=spectrograms]")
    found(browser, f"//*[@role='status'][contains(., '-{ending}.')]", By.XPATH)
    press(browser, "Download")
    return WebDriverWait(browser, 120).until(
        lambda _: next(folder.glob(f"*-{ending}.[fw]*[cv]"), None)
    )


def test_each_job_runs_from_upload_to_download(browser, address, tmp_path, restorer):
    upload(browser, "before", tape := EXAMPLES / "old-tape.mp3")
    press(browser, "Restore it")
    restored = timbrel.load(downloaded(browser, tmp_path, "restored"))
    assert snr(restored.samples, restorer(timbrel.load(tape)).samples) > 40
    browser.save_screenshot(tmp_path / "restored.png")

    press(browser, "Convert")
    press(browser, "Convert it")
    converted = timbrel.load(downloaded(browser, tmp_path, "converted"))
    assert "Voice converted" in converted.details.tags["comment"]
    browser.save_screenshot(tmp_path / "converted.png")

    press(browser, "Make it sound old")
    upload(browser, "like", tape)
    press(browser, "Give it that sound")
    assert (
        timbrel.load(downloaded(browser, tmp_path, "aged")).duration == timbrel.load(tape).duration
    )

    events = [json.loads(each["message"])["message"] for each in browser.get_log("performance")]
    asked = {e["params"]["request"]["url"] for e in events if e["method"].endswith("WillBeSent")}
    assert address in asked
    assert all(url.startswith((address, "blob:", "data:", "chrome")) for url in asked)


def test_errors_are_plain_words_and_a_recording_works(browser, tmp_path):
    press(browser, "Restore it")
    found(browser, "//*[@role='alert'][contains(., 'add a recording first')]", By.XPATH)
    name = "a&b.wav" if os.name == "nt" else "<img src=x onerror=document.title=1>.wav"
    (path := tmp_path / name).write_text("no sound")
    upload(browser, "before", path)
    press(browser, "Restore it")
    found(browser, "//*[@role='alert'][contains(., 'not an audio file')]", By.XPATH)
    assert browser.title == "Timbrel"
    browser.save_screenshot(tmp_path / "error.png")

    found(browser, "#before button[aria-label='Record audio']").click()
    press(browser, "Record")
    time.sleep(1.5)
    press(browser, "Stop")
    found(browser, "#before button[aria-label=Play]")
    press(browser, "Restore it")
    assert timbrel.load(downloaded(browser, tmp_path, "restored")).duration > 0.3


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
    assert status(f"{address}gradio_api/file={(EXAMPLES / 'clean.flac').as_posix()}") == 403
    assert status(f"{address}gradio_api/file={address}") == 404
    assert status(f"{address}gradio_api/queue/join", {"data": [{"path": address}]}) == 400
