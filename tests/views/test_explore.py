import itertools
import json
import os
import secrets
import subprocess
import sys
import time
from contextlib import suppress

import nbformat
import pytest
from playwright.sync_api import expect

import workbench as wb

# What the panel shows in a browser: any message, and a digest of any picture.
SHOWN = """(() => {
    const picture = document.querySelector("img.widget-image");
    const message = document.querySelector(".widget-html [role=alert]");
    const canvas = new OffscreenCanvas(200, 90).getContext("2d");
    if (picture.offsetWidth) canvas.drawImage(picture, 0, 0, 200, 90);
    const pixels = canvas.getImageData(0, 0, 200, 90).data;
    return `${message?.innerText} ${pixels.reduce((sum, value) => (31 * sum + value) % 1e9)}`;
})()"""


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
    [
        ("n", 3, "3 points cannot fix 4"),
        ("n", 4, "every point"),
        ("basis", "Fourier", "Make M odd"),
    ],
)
def test_a_refused_setting_shows_its_message(control, value, words):
    panel = wb.explore()
    panel.controls[control].value = value
    assert words in panel.message.value
    assert "`" not in panel.message.value
    assert panel.button.disabled


def test_a_verdict_names_all_its_settings():
    panel = wb.explore(seed=3)
    panel.controls["w_prior"].index = 2
    panel.button.click()
    for words in (
        "N = 25",
        "σ = 0.3",
        "Polynomial",
        "M = 4",
        "Normal(0, 10)",
        "flat in β",
        "seed 3",
    ):
        assert words in panel.report.value


@pytest.mark.parametrize("stop", [KeyboardInterrupt, MemoryError])
def test_a_run_that_stops_does_not_seem_to_go_on(stop, monkeypatch):
    def stopped(*_, **__):
        raise stop

    monkeypatch.setattr("workbench.views.explore.compare", stopped)
    panel = wb.explore()
    with suppress(stop):
        panel.button.click()
    assert "The run stopped" in panel.report.value
    assert not panel.button.disabled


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

    def shown():
        return page.evaluate(SHOWN)

    def changed(act, *values):
        before = shown()
        act(*values)
        page.wait_for_function(f"before => ({SHOWN}) != before", arg=before)
        page.get_by_text("| Idle").wait_for()

    def enter(readout, value):
        readout.fill(value)
        page.keyboard.press("Enter")

    start = shown()
    sliders = {0: ("1", "200", "25"), 1: ("0", "1", "0.3"), 2: ("1", "15", "4")}
    for k, values in sliders.items():
        for value in values:
            changed(enter, page.locator(".widget-readout").nth(k), value)
        page.wait_for_function(f"start => ({SHOWN}) == start", arg=start)
    for label in ("basis", "prior on w", "noise prior"):
        dropdown = page.get_by_label(label, exact=True)
        options = dropdown.locator("option").all_inner_texts()
        for option in (options[-1], options[0]):
            changed(dropdown.select_option, option)
        page.wait_for_function(f"start => ({SHOWN}) == start", arg=start)
        expect(dropdown.locator("option:checked")).to_have_text(options[0])

    page.get_by_role("button", name="Compare with PyMC").click()
    expect(page.locator(".verdict")).to_have_text("Verdict: agree")
    page.screenshot(path=tmp_path / "agree.png")

    enter(page.locator(".widget-readout").first, "3")
    expect(page.locator(".widget-html [role=alert]")).to_contain_text("3 points cannot fix 4")
    expect(page.locator(".verdict")).to_have_count(0)
    page.screenshot(path=tmp_path / "refused.png")
