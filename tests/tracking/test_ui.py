"""The page whose address `scratchlab ui` prints, in a real browser."""

import re
import shutil
import subprocess
import sys
from contextlib import suppress

import pytest
import requests

from tests.pipeline.harness import Study, find_free_port, wait_until

sync_api = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium")
FITS_IN_CELL = """link => {
    const text = document.createRange();
    text.selectNodeContents(link);
    const cell = link.closest('[col-id]');
    return text.getBoundingClientRect().right <= cell.getBoundingClientRect().right;
}"""


def is_healthy(origin):
    with suppress(requests.ConnectionError):
        return requests.get(f"{origin}/health", timeout=60).ok


@pytest.fixture
def printed_url(study):
    shell, port = Study(study.directory / "checkout"), find_free_port()
    shell.environment["DVC_ROOT"] = str(study.root)
    code = f"from scratchlab.tracking.ui import serve_ui; serve_ui({port})"
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with shell.start(sys.executable, "-c", code, **options) as server:
        url = re.search(r"http://\S+", server.stdout.readline())[0]
        wait_until(lambda: is_healthy(f"http://127.0.0.1:{port}"), server, interval=0.5)
        yield url


@pytest.mark.slow
@pytest.mark.skipif(not CHROMIUM, reason="needs `chromium` on the PATH")
def test_the_ui_opens_on_the_runs_with_their_names_and_scores(study, printed_url):
    name, origin = "orders/multinomial_nb/scratch", printed_url.partition("#")[0]
    with sync_api.sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1440, "height": 1000})
        page.set_default_timeout(120_000)
        page.route(lambda url: not url.startswith(origin), lambda route: route.abort())
        page.goto(printed_url)
        page.get_by_text(f"{len(study.records)} matching runs").wait_for()  # so no sweep point
        link = page.get_by_role("link", name=name)
        row_index = link.evaluate("link => link.closest('[row-index]').getAttribute('row-index')")
        score = page.locator(f"[row-index='{row_index}'] [col-id='metrics.`score`']")
        sync_api.expect(score).to_be_in_viewport(timeout=60_000)
        assert link.evaluate(FITS_IN_CELL)
        assert float(score.inner_text()) == pytest.approx(study.records[name].metrics["f1"], 1e-2)

        page.get_by_role("link", name="sweep df").click()
        page.get_by_role("tab", name="Model metrics").click()
        page.get_by_placeholder("Search metric charts").fill("cv_curve")
        page.locator(".scatterlayer .js-line").first.wait_for(state="attached")
