"""The pages, in Chromium."""

import re
import signal
import time

import cv2
import pytest
from playwright.sync_api import expect, sync_playwright
from servers import TOKEN, Service, program, until

from maskwatch.media.photos import SAMPLE

expect.set_options(timeout=20_000)
PAGES = ("/", "/compliance", "/visits", "/check", "/people", "/docs")


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program("chromium"), args=["--disable-quic"])


@pytest.fixture(scope="module")
def service(tmp_path_factory, clips):
    sources = [clips / f"{name}.mp4" for name in ("masked", "bare", "nose")]
    with Service(tmp_path_factory.mktemp("browser"), *sources, "--gate", "--policy", "any") as service:
        yield service


def sign_in(page, service):
    page.goto(service.url)
    expect(page.get_by_label("Token")).to_be_focused()
    page.keyboard.type(TOKEN)
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Live")).to_be_visible()


@pytest.fixture
def page(browser, service):
    """Signed in, by keyboard alone. It must meet no script error and ask nothing of another host."""
    with browser.new_context(base_url=service.url) as context:
        page, faults = context.new_page(), []
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Content Security" in line.text and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith((service.url, "data:")) or faults.append(r.url))
        sign_in(page, service)
        yield page
        assert not faults


def test_see_filter_export_upload_and_sign_out(page, service, masked, tmp_path):
    expect(page.locator(".camera img:visible")).to_have_count(3)
    expect(page.locator(".camera .now").nth(1)).to_have_text("1 person, 1 failing · gate shut")
    picture = page.locator(".camera img").first
    expect(picture).not_to_have_attribute("src", picture.get_attribute("src"))
    assert picture.evaluate("image => image.naturalWidth") == 384

    until(lambda: service.get("visits", verdict="pass")["visits"])
    page.get_by_role("link", name="Visits").click()
    page.get_by_label("Verdict").select_option("pass")
    page.get_by_role("button", name="Filter").click()
    page.wait_for_url(re.compile("verdict=pass"))
    assert set(page.locator("td.verdict").all_inner_texts()) == {"✓ pass"}
    with page.expect_download() as download:
        page.get_by_role("button", name="Export CSV").click()
    text = download.value.path().read_text(encoding="utf-8-sig")
    assert '"pass"' in text and '"fail"' not in text

    page.get_by_role("link", name="Compliance").click()
    assert page.locator(".tall i.passed").count() and page.locator(".tall i.failed").count()

    page.get_by_role("link", name="Check").click()
    cv2.imwrite(str(tmp_path / "masked.png"), masked)
    page.locator("#photo").set_input_files(tmp_path / "masked.png")
    expect(page.locator("#result")).to_contain_text("1 face: 1 pass")
    expect(page.locator("#preview")).to_be_visible()
    page.locator("#policy").select_option("respirator")
    expect(page.locator("#result")).to_contain_text(re.compile("1 (fail|unsure)"))
    page.locator("#photo").set_input_files(__file__)
    expect(page.locator("#result")).to_contain_text("not an image")

    page.get_by_role("button", name="Sign out").click()
    assert page.goto("/visits").status == 401


def test_every_page_fits_a_phone(page):
    page.set_viewport_size({"width": 360, "height": 700})
    for path in PAGES:
        assert page.goto(path).ok
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, path


def test_sixteen_previews_take_one_connection_and_only_those_in_sight_are_made(browser, tmp_path, clips):
    with Service(tmp_path, *[clips / "masked.mp4"] * 16) as service, browser.new_context() as context:
        page, busy, counts = context.new_page(), set(), []
        page.set_viewport_size({"width": 1500, "height": 1400})
        page.on("request", lambda r: "/api/" in r.url and (busy.add(r), counts.append(len(busy))))
        page.on("response", lambda response: busy.discard(response.request))
        sign_in(page, service)
        expect(page.locator(".camera img:visible")).to_have_count(16)
        page.set_viewport_size({"width": 360, "height": 700})
        with page.expect_request(lambda request: 0 < request.url.count("preview=") <= 3):
            pass
        assert max(counts) == 1


def test_the_door_screen_advises_and_never_stays_at_go_ahead(page, browser, service):
    links = [link.get_attribute("href") for link in page.get_by_role("link", name="Door screen").all()]
    page.close()
    with browser.new_context(base_url=service.url) as context:  # not signed in
        tablet = context.new_page()
        for link, words in zip(links[::-1], ("Cover your nose", "Put on a mask", "Go ahead"), strict=True):
            tablet.goto(link)
            tablet.get_by_text(words).wait_for()
        service.process.send_signal(signal.SIGSTOP)  # worse than a closed connection: nothing tells of it
        try:
            time.sleep(1.5)
            assert tablet.locator("#text").inner_text() == "No connection"
        finally:
            service.process.send_signal(signal.SIGCONT)
        tablet.get_by_text("Go ahead").wait_for()


def test_enrol_and_forget(page):
    name = "Zoë <b> & 李"
    page.get_by_role("link", name="People").click()
    page.get_by_label("Name").fill(name)
    page.get_by_label("Photos").set_input_files([SAMPLE, __file__])
    page.get_by_role("button", name="Enrol").click()
    expect(page.locator("#result p")).to_contain_text([f"enrolled as {name}", "not an image"])
    page.on("dialog", lambda dialog: dialog.accept())
    page.get_by_role("button", name=f"Forget {name}").click()
    expect(page.get_by_text("Nobody is enrolled.")).to_be_visible()
