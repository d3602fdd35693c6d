import shutil

import pytest

# Notes what is played, since a headless browser has no speaker to listen to.
SPY = """
window.played = [];
const start = AudioBufferSourceNode.prototype.start;
AudioBufferSourceNode.prototype.start = function (when, from, seconds) {
  played.push([from, seconds]);
  return start.call(this, when, from, seconds);
};
"""


@pytest.fixture(scope="module")  # Its event loop would stop other tests from starting one.
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=["--disable-gpu", "--disable-quic"])


@pytest.fixture
def visit(browser):
    """Open a report from disk. Any script error or request beyond the disk fails the test."""
    page, faults = browser.new_page(), []
    page.add_init_script(SPY)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith("file:") or faults.append(request.url))

    def visit(path):
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert not faults
