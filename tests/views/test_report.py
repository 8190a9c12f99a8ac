import workbench as wb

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
    assert (
        page.evaluate("[...document.images].map(image => image.naturalWidth > 400)") == [True] * 4
    )
    assert "Seed\n7" in page.locator("dl").inner_text()
    assert "pymc 6." in page.locator("dl").inner_text()
