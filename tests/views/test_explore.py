import itertools
import json
import os
import secrets
import subprocess
import sys
import time

import nbformat
import pytest
from playwright.sync_api import expect

import workbench as wb


def test_every_basis_and_prior_draws_a_new_picture():
    panel, pictures = wb.explore(), set()
    panel.controls["m"].value = 5
    for basis, prior in itertools.product(range(4), (0, 3)):
        panel.controls["basis"].index, panel.controls["w_prior"].index = basis, prior
        assert panel.message.value == ""
        pictures.add(bytes(panel.picture.value))
    assert len(pictures) == 8


@pytest.mark.parametrize(
    ("control", "value", "words"),
    [("n", 3, "N=3 rows cannot fix M=4"), ("n", 4, "N=M=4"), ("basis", "Fourier", "Make M odd")],
)
def test_a_refused_setting_shows_its_message(control, value, words):
    panel = wb.explore()
    panel.controls[control].value = value
    assert words in panel.message.value
    assert panel.button.disabled


@pytest.fixture
def lab(tmp_path):
    """The address of a notebook in a JupyterLab of its own."""
    cell = nbformat.v4.new_code_cell("import workbench as wb\nwb.explore()")
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), tmp_path / "a.ipynb")
    folders = {
        f"JUPYTER{name}_DIR": str(tmp_path / name)
        for name in ("_RUNTIME", "_CONFIG", "LAB_WORKSPACES")
    }
    options = ["--no-browser", "--allow-root", "--ip=127.0.0.1", "--port=0", "--LabApp.news_url="]
    options += [
        "--LabApp.extension_manager=readonly",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    ]
    token = secrets.token_hex()
    with subprocess.Popen(
        [sys.executable, "-m", "jupyterlab", *options],
        cwd=tmp_path,
        env=os.environ | folders | {"JUPYTER_TOKEN": token},
    ) as server:
        try:
            for _ in range(600):
                time.sleep(0.1)
                if found := [f for f in tmp_path.glob("_RUNTIME/jpserver-*.json") if f.read_text()]:
                    break
            yield f"{json.loads(found[0].read_text())['url']}lab/tree/a.ipynb?token={token}"
        finally:
            server.terminate()


def test_the_panel_works_in_jupyterlab(page, lab, tmp_path):
    page.set_default_timeout(90_000)
    expect.set_options(timeout=90_000)
    page.goto(lab)
    page.get_by_text("| Idle").wait_for()
    page.locator(".jp-Cell .cm-content").first.click()
    page.keyboard.press("Control+Enter")
    picture = page.locator("img.widget-image")
    expect(picture).to_be_visible()

    before = picture.get_attribute("src")
    page.get_by_label("basis").select_option("Gaussian")
    expect(picture).not_to_have_attribute("src", before)
    page.get_by_role("button", name="Compare with PyMC").click()
    expect(page.locator(".verdict")).to_have_text("Verdict: agree")
    page.screenshot(path=tmp_path / "agree.png")

    page.locator(".widget-readout").first.fill("3")
    page.keyboard.press("Enter")
    expect(page.locator(".widget-html [role=alert]")).to_contain_text("N=3 rows cannot fix M=4")
    expect(picture).to_be_hidden()
    page.screenshot(path=tmp_path / "refused.png")
