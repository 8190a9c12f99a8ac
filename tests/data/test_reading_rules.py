"""The three rules of the file reader, on generated files."""

import csv
import io
import re
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import workbench as wb
from workbench.data.sources import delimited

MANY = settings(max_examples=200)
SEPARATORS = st.sampled_from(",;\t|")
# Small blocks put their edges everywhere, and send each line to Arrow or past it.
BLOCKS = st.sampled_from([1, 40, 1 << 22])
TRICKY = [
    "1,4",
    "1.234,5",
    "Total",
    "Sum",
    "NA",
    "#N/A",
    "",
    '"',
    "a\nb",
    "x",
    "y",
    "1;2",
    " ",
    "'",
]
CELLS = st.sampled_from(TRICKY) | st.text(st.characters(codec="utf-8", exclude_characters="#\n\r"))


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    path = tmp_path_factory.mktemp("rules") / "a.csv"

    def fit(text, block, formula="y ~ x", call=wb.mle, missing="refuse"):
        path.write_text(text, encoding="utf-8", newline="")
        batches = delimited.Delimited.batches

        def in_small_blocks(*args):
            with patch.object(delimited, "BLOCK_CHARACTERS", block):
                yield from batches(*args)

        with patch.object(delimited.Delimited, "batches", in_small_blocks):
            return call(wb.Spec(formula, missing=missing), path)

    return fit


def table(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(rows)
    return text.getvalue()


def points(n, seed):
    x, y = np.random.default_rng(seed).uniform(1, 9, (2, n)).round(3)
    x[0] = 0.5  # which shows the decimal mark
    return x.tolist(), y.tolist()


@MANY
@given(
    st.lists(CELLS, min_size=3, max_size=9),
    st.integers(0, 2),
    SEPARATORS,
    BLOCKS,
    st.integers(0, 99),
)
def test_an_unused_column_changes_nothing(fitted, cells, place, separator, block, seed):
    x, y = points(len(cells), seed)
    rows = [["x", "y"], *map(list, zip(x, y, strict=True))]
    for row, cell in zip(rows, ["note", *cells], strict=True):
        row.insert(place, cell)
    fit = fitted(table(rows, separator), block)
    assert (fit.n, fit.dropped, fit.skipped) == (len(cells), 0, 0)
    assert_allclose(fit.w[::-1], np.polyfit(x, y, 1))


ODD_LINES = {
    "": "skipped",
    "  ": "skipped",
    ",,": "skipped",
    '"","",""': "skipped",
    '# a "note': "skipped",
    "a,,3": "dropped",
    "a,,": "dropped",
    "#N/A,#N/A,#N/A": "dropped",
    "#3,3,9": "refused",
    "Source: us": "refused",
    "a,1,2,3": "refused",
    "-,mg,kg": "refused",
    '",3,4': "refused",
}


@MANY
@given(st.dictionaries(st.integers(0, 7), st.sampled_from(list(ODD_LINES)), max_size=4), BLOCKS)
def test_every_line_is_fitted_counted_or_refused_by_its_number(fitted, odd, block):
    lines, fates = ["id,x,y"], {}
    for k, (x, y) in enumerate(zip(*points(8, 0), strict=True)):
        if k in odd:
            lines.append(odd[k])
            fates[len(lines)] = ODD_LINES[odd[k]]
        lines.append(f"r,{x},{y}")
    text, counts = "\n".join(lines), list(fates.values()).count
    if counts("refused"):
        with pytest.raises(wb.WorkbenchError) as refusal:
            fitted(text, block, missing="drop")
        assert fates[int(re.search(r"[Ll]ine (\d+)", str(refusal.value))[1])] == "refused"
    else:
        fit = fitted(text, block, missing="drop")
        assert (fit.n, fit.dropped, fit.skipped) == (8, counts("dropped"), counts("skipped"))


SPELLINGS = ["{:g}", "{:.1f}", "{:.3f}", "{:,.2f}", "{:,g}", "{:e}", "{:+g}", " {:g} ", "{:07g}"]
VALUES = st.sampled_from([0.0, -0.0, 1, 1.5, -1.5, 10, 100, 1000, 1500, 12345])


@MANY
@given(
    st.lists(st.tuples(VALUES, st.sampled_from(SPELLINGS)), min_size=2, max_size=8),
    st.booleans(),
    SEPARATORS,
)
def test_a_cell_is_the_level_of_the_number_that_it_reads_as(fitted, cells, german, separator):
    cells = [(0.5, "{:g}"), *cells]
    marks = str.maketrans(".,", ",." if german else ".,")
    text = table(
        [["v", "y"], *([form.format(v).translate(marks), 7] for v, form in cells)], separator
    )
    values = [v for v, _ in cells]
    assert fitted(text, 1 << 22, "y ~ 0 + v", wb.design_matrix)["v"].tolist() == values
    levels = fitted(text, 1 << 22, "y ~ 0 + C(v)", wb.design_matrix).idxmax(axis=1)
    assert levels.tolist() == [f"C(v)[{value + 0.0:g}]" for value in values]
