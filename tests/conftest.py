import os
import shutil
from pathlib import Path

import pytest
from hypothesis import settings

import workbench as wb

os.environ.setdefault("MPLBACKEND", "Agg")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")

REFERENCE = Path(__file__).parents[2] / "shared" / "reference"


@pytest.fixture(scope="session")
def reference():
    if not REFERENCE.is_dir():
        pytest.skip("the NIST, posteriordb and Bishop data are not in ../shared/reference")
    return REFERENCE


@pytest.fixture(scope="session")
def sinusoid():
    return wb.datasets.sinusoid(n=20, seed=0)


@pytest.fixture(scope="session")
def cubic():
    return wb.Spec(wb.basis.Polynomial(3))


@pytest.fixture(scope="session")
def result(cubic, sinusoid):
    return wb.compare(cubic, sinusoid, seed=0)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        pytest.skip("Chromium is not on PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser.new_page(viewport={"width": 1300, "height": 1200})
        browser.close()
