"""Open JupyterLab with the README's command, run a notebook in Chromium, and move a slider."""

import os
import secrets
import shutil
import subprocess
import sys

import pytest
from places import PROJECT

pytestmark = pytest.mark.system


@pytest.fixture
def lab(tmp_path):
    """The address of a server whose notebooks are copies, since JupyterLab saves what it runs."""
    notebooks = shutil.copytree(PROJECT / "notebooks", tmp_path / "notebooks")
    token = secrets.token_hex()
    options = [
        f"--notebook-dir={notebooks}",
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    variables = os.environ | {
        "JUPYTER_CONFIG_DIR": str(tmp_path / "config"),
    }
    command = [sys.executable, PROJECT / "run.py", "lab", *options]
    with subprocess.Popen(command, env=variables, stderr=subprocess.PIPE, text=True) as server:
        try:
            line = next(line for line in server.stderr if "http://127.0.0.1:" in line)
            yield line.split()[-1].split("/lab")[0], token
        finally:
            server.terminate()
            server.communicate(timeout=60)


@pytest.mark.parametrize("number", ["01", "05"])
def test_a_slider_redraws_its_figure(lab, number, tmp_path):
    from playwright.sync_api import expect, sync_playwright

    address, token = lab
    (notebook,) = (PROJECT / "notebooks").glob(f"{number}_*.ipynb")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": 1300, "height": 1000})
        page.set_default_timeout(180_000)
        page.goto(f"{address}/lab/tree/{notebook.name}?token={token}")
        panel = "window.jupyterapp?.shell.currentWidget"
        page.wait_for_function(f"{panel}?.sessionContext?.session?.kernel?.status === 'idle'")

        cells = f"{panel}.content.widgets"
        solutions = f"{cells}.filter(c => c.model.getMetadata('tags')?.includes('solution'))"
        assert page.evaluate(f"{solutions}.every(c => c.inputHidden)")
        assert page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')") is True

        live = f"{cells}.findIndex(c => c.model.getMetadata('tags')?.includes('live'))"
        page.evaluate(f"{panel}.content.scrollToItem({live}, 'start')")

        figure = page.locator("img.widget-image")
        before = figure.get_attribute("src")
        page.locator(".noUi-handle").first.press("ArrowLeft")
        expect(figure).not_to_have_attribute("src", before, timeout=30_000)
        page.screenshot(path=tmp_path / f"{number}.png")
        assert page.locator("[data-mime-type='application/vnd.jupyter.stderr']").count() == 0
        browser.close()
