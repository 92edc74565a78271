"""The page in real browsers, at the width of a phone and of a laptop, in both themes."""

import json
import re
import shutil
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow

INSPECT_PAGE = Path(__file__).with_name("inspect_page.js").read_text()
CHROMIUM_ARGUMENTS = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
FIREFOX_THEME_PREFERENCE = "layout.css.prefers-color-scheme.content-override"


@contextmanager
def launch_chromium(path, theme, profile):
    """Yield a function that inspects a page, which must request nothing and log nothing."""
    api = pytest.importorskip("playwright.sync_api")

    def inspect_page(url, width):
        page = browser.new_page(viewport={"width": width, "height": 800}, color_scheme=theme)
        events = []
        for name in ("console", "pageerror", "dialog"):
            page.on(name, lambda event: events.append(event))
        page.on("request", lambda request: events.append(request.url))
        page.goto(url)
        result = page.evaluate(INSPECT_PAGE)
        assert events == [url]
        return result

    with api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=path, args=CHROMIUM_ARGUMENTS)
        yield inspect_page


@contextmanager
def launch_firefox(path, theme, profile):
    """As above, through WebDriver BiDi, because Playwright cannot drive Firefox ESR."""
    client = pytest.importorskip("websockets.sync.client")

    def send(method, **params):
        connection.send(json.dumps({"id": 1, "method": method, "params": params}))
        response = json.loads(connection.recv(timeout=120))
        assert response["type"] == "success", response
        return response["result"]

    def inspect_page(url, width):
        context = send("browsingContext.create", type="tab")["context"]
        send(
            "browsingContext.setViewport", context=context, viewport={"width": width, "height": 800}
        )
        send("browsingContext.navigate", context=context, url=url, wait="complete")
        script = {"expression": f"JSON.stringify(({INSPECT_PAGE})())", "awaitPromise": False}
        return json.loads(
            send("script.evaluate", target={"context": context}, **script)["result"]["value"]
        )

    (profile / "user.js").write_text(
        f'user_pref("{FIREFOX_THEME_PREFERENCE}", {int(theme == "light")});'
    )
    command = [path, "--headless", "--profile", profile, "--remote-debugging-port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(m[0] for line in process.stderr if (m := re.search(r"ws://\S+", line)))
            with client.connect(f"{url}/session", proxy=None, open_timeout=120) as connection:
                send("session.new", capabilities={})
                yield inspect_page
        finally:
            process.terminate()


@pytest.mark.parametrize("theme", ["light", "dark"])
@pytest.mark.parametrize(
    ("browser", "launch"), [("chromium", launch_chromium), ("firefox", launch_firefox)]
)
def test_the_page_is_readable_on_its_own(browser, launch, theme, public_study, own_study, tmp_path):
    if not (path := shutil.which(browser) or shutil.which(f"{browser}-esr")):
        pytest.skip(f"put {browser} on PATH")
    # Each study is seen at both widths, one in each theme.
    widths = (390, 1280) if theme == "light" else (1280, 390)
    with launch(path, theme, tmp_path) as inspect_page:
        for study, width in zip((own_study, public_study), widths, strict=True):
            page = shutil.copy(study.directory / "reports/report.html", tmp_path / f"{width}.html")
            result = inspect_page(page.as_uri(), width)
            assert result["faults"] == []
            assert result["isDark"] == (theme == "dark")
            assert result["figureCount"] >= len(study.list_figures())
