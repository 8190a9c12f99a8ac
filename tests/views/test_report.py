import numpy as np
import pandas as pd
import pytest

import workbench as wb
from workbench.views import report

NAME, LEVEL = "<img src=x onerror=document.title='run'>", r"</td><script>$\x$"


def test_report_is_self_contained_and_keeps_text_as_text(page, sinusoid, tmp_path):
    table = sinusoid.rename(columns={"x": NAME}).assign(g=["0 or so", LEVEL] * 10)
    wb.compare(wb.Spec("t ~ ."), table, seed=7).to_html(tmp_path / "a.html")
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto((tmp_path / "a.html").as_uri())
    assert [url for url in requests if not url.startswith("data:")] == [page.url]
    assert page.locator(".verdict").inner_text() == "Verdict: agree"
    assert page.locator(".numbers tbody th").all_inner_texts()[1:3] == [NAME, f"g[T.{LEVEL}]"]
    assert page.locator("script").count() == 0
    widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
    assert len(widths) > 4
    assert min(widths) > 300
    assert "Seed\n7" in page.locator("dl").inner_text()
    assert "pymc 6." in page.locator("dl").inner_text()


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """A report of 60 weights with long names, from a file."""
    folder = tmp_path_factory.mktemp("crowded")
    names = [f"average_household_income_before_tax_in_the_year_{1960 + j}" for j in range(59)]
    values = np.random.default_rng(0).normal(size=(300, 60))
    pd.DataFrame(values, columns=[*names, "t"]).to_csv(folder / "survey.csv", index=False)
    wb.compare(wb.Spec("t ~ ."), folder / "survey.csv", seed=0).to_html(folder / "a.html")
    return folder / "a.html"


@pytest.mark.parametrize("width", [390, 1400])
def test_a_crowded_report_reads_at_any_width(page, crowded, width):
    page.set_viewport_size({"width": width, "height": 800})
    page.goto(crowded.as_uri())
    page.screenshot(path=crowded.with_name(f"{width}.png"), full_page=True)
    assert "survey.csv" in page.locator("dl").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= width
    # The smallest text of a plot is 8 pt, and must come to 8 px or more.
    shares = page.evaluate("[...document.images].map(image => image.width / image.naturalWidth)")
    assert min(shares) * 8 / 72 * report._DPI >= 8

    overflow = page.locator(".numbers").evaluate("box => box.scrollWidth - box.clientWidth")
    assert (overflow > 0) == (width == 390)
    name = page.locator(".numbers tbody th").nth(1)
    before = name.bounding_box()
    page.locator(".numbers tbody td").last.scroll_into_view_if_needed()
    assert name.bounding_box()["x"] == pytest.approx(before["x"], abs=1)
    assert before["width"] < width / 2
