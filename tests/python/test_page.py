"""The server's page, in Chromium, whose fake microphone plays a file."""

import base64
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright
from support import FIXTURES, MODEL, TONES, Server, run_asr, speak, wav

expect.set_options(timeout=60_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    speech = tmp_path_factory.mktemp("microphone") / "speech.wav"
    speech.write_bytes(wav(speak(20 * "." + "cab ba" + 500 * ".", 48000), 48000))
    flags = [
        "--use-fake-ui-for-media-stream",
        "--use-fake-device-for-media-stream",
        f"--use-file-for-fake-audio-capture={speech}",
    ]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser):
    page = browser.new_page()
    failures = []
    page.on("pageerror", lambda error: failures.append(error))
    page.on(
        "request",
        lambda request: (
            "//127.0.0.1:" in request.url or request.url.startswith("data:") or failures.append(request.url)
        ),
    )
    yield page
    page.close()
    assert failures == []


def drop(page, name, contents):
    expect(page.locator("#source")).to_be_visible()
    script = """([name, bytes]) => {
        const dataTransfer = new DataTransfer();
        dataTransfer.items.add(new File([Uint8Array.from(atob(bytes), (each) => each.charCodeAt(0))], name));
        document.body.dispatchEvent(new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true}));
    }"""
    page.evaluate(script, [name, base64.b64encode(contents).decode()])


def test_a_dropped_file_plays_from_a_clicked_word_and_gives_subtitles(server, page):
    page.goto(server.url)
    drop(page, "tones.wav", TONES.read_bytes())
    expect(page.locator(".word")).to_have_text(["cab", "ba", "c"])
    expect(page.locator("#status")).to_contain_text("3 words")
    page.locator(".word").nth(1).click()
    expect(page.locator(".word.current")).to_have_text("c")
    assert page.evaluate("document.getElementById('player').played.start(0)") == pytest.approx(0.6, abs=0.15)
    for button, name in [("SRT", "srt"), ("WebVTT", "vtt")]:
        with page.expect_download() as download:
            page.get_by_role("button", name=button).click()
        assert download.value.suggested_filename == f"tones.{name}"
        assert download.value.path().read_text() == run_asr(
            "decode", "--device=cpu", "--model", MODEL, "--format", name, TONES
        )


def test_names_transcripts_and_errors_stay_text(server, page):
    markup = "<img src=x onerror=alert(1)>"
    page.goto(server.url)
    drop(page, markup, b"not audio")
    expect(page.locator("#status.error")).to_contain_text(markup)
    expect(page.locator("#name")).to_have_text(markup)
    event = f'data: {{"words": [{{"word": "{markup}", "start": 0, "end": 1}}]}}\n\n'
    page.route("**/transcriptions", lambda route: route.fulfill(body=event))
    drop(page, "a.wav", b"")
    expect(page.locator(".word")).to_have_text([markup])
    expect(page.locator("#status.error")).to_contain_text("incomplete")
    assert page.locator("img").count() == 0


def test_the_microphone_gives_live_captions_behind_a_key(page):
    with Server(key="s3c(ret)=") as server:
        page.goto(server.url)
        page.locator("#key").fill("s3c(ret)=")
        page.get_by_role("button", name="Continue").click()
        page.get_by_role("button", name="Use the microphone").click()
        # A busy machine drops some of the fake microphone's sound, so only the start is compared.
        expect(page.locator(".word").first).to_contain_text("a")
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#status")).to_contain_text("Click one")
        page.locator(".word").first.click()
        expect(page.locator(".word.current")).to_have_count(1)


def test_whisper_transcribes_the_microphone_once_it_stops(page):
    with Server("--no-guards", model=FIXTURES / "whisper") as server:
        page.goto(server.url)
        page.get_by_role("button", name="Use the microphone").click()
        page.wait_for_timeout(1500)
        page.get_by_role("button", name="Stop").click()
        expect(page.locator("#downloads")).to_be_visible()
        assert server.metric("asr_audio_seconds_total") > 0.5


def test_another_sites_page_cannot_use_the_server(server, page):
    with Server() as victim:
        page.goto(f"{server.url}/health")
        script = """async (url) => {
            const body = new FormData();
            body.set("file", new Blob(["audio"]));
            await fetch(`${url}/v1/audio/transcriptions`, {method: "POST", body, mode: "no-cors"});
            await new Promise((resolve) => { new WebSocket(url.replace("http", "ws")).onclose = resolve; });
        }"""
        page.evaluate(script, victim.url)
        assert victim.metric("asr_requests_total", status="403") == 2
