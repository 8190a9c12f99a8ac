import ast
import gzip
import io
import re
import struct
import unicodedata
import zipfile
from dataclasses import replace
from pathlib import Path

import dask.dataframe as dd
import numpy as np
import openpyxl
import pandas as pd
import pytest
import statsmodels.formula.api as smf
import xlwt
from numpy.testing import assert_allclose
from openpyxl.chart import LineChart

import workbench as wb
from workbench import limits
from workbench.data.sources import delimited
from workbench.data.sources.files import Files

TABLE = pd.DataFrame(
    {
        "durée": [0.5, 1.25, -2.0, 3.75, 4.5, 6.0, 7.25],
        "cost": [1200, 950, 3400, 2100, 780, 1500, 2650],
        "season": ["été", "hiver", "été", "hiver", "hiver", "été", "été"],
        "t": [1.1, 2.3, -0.4, 4.8, 5.1, 7.7, 8.2],
    }
)
SPEC = wb.Spec("t ~ durée + cost + season")
Phi = np.c_[np.ones(7), TABLE[["durée", "cost"]], TABLE["season"] == "été"]
EXPECTED = np.linalg.lstsq(Phi, TABLE["t"])[0]
CSV = TABLE.to_csv(index=False, lineterminator="\n")
GERMAN = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\n")
HEADER, BODY = CSV.split("\n", 1)


def grouped(mark):
    return TABLE.assign(cost=[f"{cost:,}".replace(",", mark) for cost in TABLE["cost"]])


VARIANTS = {
    "plain": CSV,
    "tabs": CSV.replace(",", "\t"),
    "pipes": CSV.replace(",", "|"),
    "spaces": CSV.replace(",", " "),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": TABLE.to_csv(index=False, decimal=","),
    "thousands commas": grouped(",").to_csv(index=False),
    "thousands points": grouped(".").to_csv(index=False, sep=";", decimal=","),
    "byte-order mark and CRLF": "\ufeff" + GERMAN.replace("\n", "\r\n"),
    "CR": CSV.replace("\n", "\r"),
    "spaces after separators": CSV.replace(",", ", "),
    "spaces before quotes": TABLE.to_csv(index=False, quoting=2).replace(",", ", "),
    "empty rows": "\n\n" + CSV.replace("\n", "\n\n,,,\n  \n"),
    "title": "Results, spring; t and cost\n\n" + GERMAN,
    "padded title and notes": "Results;;;\nby;me;;\n;;;\n" + GERMAN,
    "single-quoted header": "'" + HEADER.replace(",", "','") + f"'\n{BODY}",
    "upper-case header": f"{HEADER.upper()}\n{BODY}",
    "separator after each row": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "saved index": TABLE.to_csv(),
    "decomposed accents": unicodedata.normalize("NFD", CSV),
    "minus sign": CSV.replace("-", "−"),
    "Windows-1252": GERMAN.encode("cp1252"),
    "aligned": TABLE.to_string(index=False),
    "aligned, with an index": TABLE.to_string(),
    "aligned with tabs": CSV.replace(",", "\t").replace("\t9", "\t\t9"),
    "commented header and trailing spaces": "# "
    + CSV.replace(",", " ").replace("\n", " \n").replace(" \n", "\n", 1),
    "commented header with commas": "# Spring trial\n# " + CSV,
    "comments among the rows": CSV.replace("\n3.75", '\n# 5" of rain, at 3\n  # more\n3.75'),
    "R's write.table": TABLE.set_axis(list("1234567")).to_csv(
        sep=" ", quoting=2, index_label=False
    ),
    "R's write.table, unquoted": TABLE.set_axis(range(1, 8)).to_csv(sep="\t", index_label=False),
    "a cell of several lines": TABLE.assign(a="Flat 2\n12, High Street, Leeds, LS1, UK").to_csv(
        index=False
    ),
    "a first cell of several lines": TABLE.set_axis(["Flat 2\nLeeds"] * 7).to_csv(),
    "inch marks": CSV.replace("\n", ',5" pipe\n'),
    "every row starts with #": TABLE.set_axis([f"#{k}" for k in range(7)]).to_csv(),
    "100 rows above the header": "note\n" * 100 + CSV,
    "a header of 300 kB": TABLE.assign(**{"a" * 300_000: 'x"' * 200_000}).to_csv(index=False),
    "UTF-16": CSV.replace(",", "\t").encode("utf-16"),
}


def written(path, content):
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize("content", VARIANTS.values(), ids=VARIANTS)
def test_text_file_as_people_save_it_gives_the_clean_fit(content, tmp_path):
    fit = wb.mle(SPEC, written(tmp_path / "a.csv", content))
    assert fit.n == 7
    assert_allclose(fit.w, EXPECTED)


def test_parquet_and_gzip_give_the_clean_fit(tmp_path):
    TABLE.set_axis(list("abcdefg")).to_parquet(tmp_path / "a.parquet")
    written(tmp_path / "a.csv.gz", gzip.compress(CSV.encode()))
    for path in (tmp_path / "a.parquet", tmp_path / "a.csv.gz", tmp_path):
        assert_allclose(wb.mle(wb.Spec("t ~ ."), path).w, EXPECTED)


def test_each_file_of_a_glob_has_its_own_notation(tmp_path):
    TABLE[:3].to_csv(tmp_path / "1.csv", index=False)
    TABLE[3:].iloc[:, ::-1].to_csv(tmp_path / "2.csv", index=False, sep=";", decimal=",")
    assert_allclose(wb.mle(SPEC, str(tmp_path / "*.csv")).w, EXPECTED)


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.active.append(["Notes on the study"])
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return path


ROWS = [list(TABLE.columns), *TABLE.to_numpy().tolist()]


@pytest.mark.parametrize(
    "rows",
    [
        ROWS,
        [["Results"], [], *([None, *row] for row in ROWS[:4]), [], *([None, *r] for r in ROWS[4:])],
        [line.split(";") for line in VARIANTS["thousands points"].splitlines()],
    ],
    ids=["plain", "title, margin and gap", "numbers as text"],
)
def test_workbook_gives_the_clean_fit(rows, tmp_path):
    assert_allclose(wb.mle(SPEC, workbook(tmp_path / "a.xlsx", data=rows)).w, EXPECTED)


def test_a_sheet_that_is_a_chart_is_passed_over(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", data=ROWS))
    book.create_chartsheet("plot").add_chart(LineChart())
    book.save(tmp_path / "a.xlsx")
    assert_allclose(wb.mle(SPEC, tmp_path / "a.xlsx").w, EXPECTED)
    with pytest.raises(wb.WorkbenchError, match=r"no sheet called `plot`.*`data`"):
        wb.mle(SPEC, wb.File(tmp_path / "a.xlsx", sheet="plot"))


def binary_workbook(path, rows, last_row):
    """The least that [MS-XLSB] asks for. No Python library writes the format."""

    def record(kind, body=b""):
        return (bytes([kind]) if kind < 128 else bytes([kind, 1])) + bytes([len(body)]) + body

    def text(words):
        return struct.pack("<I", len(words)) + words.encode("utf-16-le")

    sheet = record(0x81) + record(0x94, struct.pack("<4I", 0, last_row, 0, 99)) + record(0x91)
    for i, row in enumerate(rows):
        sheet += record(0, struct.pack("<I", i) + bytes(13))
        for j, cell in enumerate(row):
            kind, body = (6, text(cell)) if isinstance(cell, str) else (5, struct.pack("<d", cell))
            sheet += record(kind, struct.pack("<2I", j, 0) + body)
    listed = record(0x9C, struct.pack("<2I", 0, 1) + text("rId1") + text("data"))
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("xl/workbook.bin", record(0x83) + listed + record(0x90) + record(0x84))
        archive.writestr("xl/worksheets/sheet1.bin", sheet + record(0x92) + record(0x82))
        link = '<Relationship Id="rId1" Target="worksheets/sheet1.bin"/>'
        archive.writestr("xl/_rels/workbook.bin.rels", f"<Relationships>{link}</Relationships>")
    return path


def test_a_binary_workbook_gives_the_clean_fit_unless_it_spans_too_much(tmp_path):
    assert_allclose(wb.mle(SPEC, binary_workbook(tmp_path / "a.xlsb", ROWS, 7)).w, EXPECTED)
    with pytest.raises(wb.WorkbenchError, match="stray cell"):
        wb.mle(SPEC, binary_workbook(tmp_path / "a.xlsb", ROWS, 999_999))


def test_a_stray_cell_far_away_is_refused(tmp_path):
    book = openpyxl.load_workbook(workbook(tmp_path / "a.xlsx", data=ROWS))
    book["data"]["XFD1000000"] = "oops"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(wb.WorkbenchError, match="stray cell"):
        wb.mle(SPEC, tmp_path / "a.xlsx")


def test_two_fitting_sheets_need_the_sheet_option(tmp_path):
    path = workbook(tmp_path / "a.xlsx", old=ROWS[:6], new=ROWS)
    with pytest.raises(wb.WorkbenchError, match=r"`old` and `new`.*`sheet`"):
        wb.mle(SPEC, path)
    assert_allclose(wb.mle(SPEC, wb.File(path, sheet="new")).w, EXPECTED)


@pytest.mark.parametrize(("decimal", "slope"), [(",", 1000), (".", 1)])
def test_an_ambiguous_mark_needs_the_decimal_option(decimal, slope, tmp_path):
    path = written(tmp_path / "a.csv", 'x,t\n"1,001",1001\n"2,500",2500\n"3,250",3250\n')
    with pytest.raises(wb.WorkbenchError, match=r"`1,001` at row 0.*`decimal`"):
        wb.mle(wb.Spec("t ~ x"), path)
    assert wb.mle(wb.Spec("t ~ x"), wb.File(path, decimal=decimal)).w["x"] == pytest.approx(slope)


def test_na_is_missing_unless_blanks_says_otherwise(tmp_path):
    path = written(tmp_path / "a.csv", CSV.replace("hiver", "NA"))
    with pytest.raises(wb.WorkbenchError, match="`blanks`"):
        wb.mle(SPEC, path)
    assert_allclose(wb.mle(SPEC, wb.File(path, blanks=())).w, EXPECTED)


def test_a_row_that_lacks_only_the_used_columns_is_missing_not_empty(tmp_path):
    path = written(tmp_path / "a.csv", CSV + ",5,été,\n")
    assert wb.mle(wb.Spec("t ~ durée", missing="drop"), path).dropped == 1


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "no table"),
        ("a.csv", HEADER, "no rows"),
        ("a.csv", BODY, "no column"),
        ("a.csv", CSV + "1,2,été,3,4\n", "5 cells where the header has 4"),
        ("a.csv", CSV + "21.25,12580,Total,28.8\n", "labelled `Total`"),
        (
            "a.csv",
            CSV.replace("\n", ",n\n").replace("2.3,n", '2.3,"n'),
            "Close or remove its quote",
        ),
        ("a.csv", CSV.replace("4.8", "4,8").replace(",4,8", ',"4,8"'), "`4,8` at row 3"),
        ("a.csv", bytes(range(256)) * 9, r"a\.csv"),
        ("a.parquet", CSV, "cannot be read"),
        ("a.xlsx", CSV, "no readable workbook"),
    ],
)
def test_broken_file_is_refused_with_its_cause(name, content, cause, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(SPEC, written(tmp_path / name, content))


def test_a_missing_file_gets_the_nearest_name(tmp_path):
    written(tmp_path / "data.csv", CSV)
    with pytest.raises(wb.WorkbenchError, match=r"Did you mean `data\.csv`"):
        wb.mle(SPEC, tmp_path / "dta.csv")


LINE = wb.Spec("y ~ x")


def slope(text, tmp_path, spec=LINE, **options):
    return wb.mle(spec, wb.File(written(tmp_path / "a.csv", text), **options)).w["x"]


@pytest.mark.parametrize("formula", ["y ~ x", "y ~ x + C(picks)"])
def test_only_columns_of_numbers_show_the_decimal_mark(formula, tmp_path):
    text = 'x,y,picks\n1.125,3,"1,4"\n2.250,5,2\n3.375,8,2\n4.500,10,"1,4"\n'
    expected = smf.ols(formula, pd.read_csv(io.StringIO(text))).fit().params["x"]
    assert slope(text, tmp_path, wb.Spec(formula)) == pytest.approx(expected)


@pytest.mark.parametrize(("y", "last"), [("1.5", "1000"), ("2", "1,000")])
def test_a_thousand_is_not_the_level_one(y, last, tmp_path):
    path = written(tmp_path / "a.csv", f'dose,y\n1,{y}\n100,3\n"1,000",7\n1,2\n')
    assert list(wb.mle(wb.Spec("y ~ C(dose)"), path).w.index[1:]) == [
        "C(dose)[T.100]",
        f"C(dose)[T.{last}]",
    ]


ROWS_XY = "a,1,2.1\nb,2,2.9\nc,3,4.2\nd,4,4.8\ne,5,6.1\n"
SLOPE = np.polyfit([1, 2, 3, 4, 5], [2.1, 2.9, 4.2, 4.8, 6.1], 1)[0]
NO_OBSERVATIONS = {
    "Sum": (ROWS_XY + "Sum,15,20.1\n", [7]),
    "sums without a label": (ROWS_XY + ",15,20.1\n", [7]),
    "rounded sums": (ROWS_XY + "Σ,15,20.2\n", [7]),
    "sums, then means": (ROWS_XY + "Gesamt,15,20.1\nMean,3,4.02\n", [7, 8]),
    "means, then sums": (ROWS_XY + "Mean,3,4.02\nGesamt,15,20.1\n", [7, 8]),
    "sums, then a footnote": (ROWS_XY + "All,15,20.1\nSource: us,,\n", [7, 8]),
    "a sum of the target alone": (ROWS_XY + "All,3,20.1\n", [7]),
    "sums on top": ("All,15,20.1\n" + ROWS_XY, [2]),
    "subtotal": (ROWS_XY.replace("d,", "part,6,9.2\nd,"), [5]),
    "units": ("-,mg,kg\n" + ROWS_XY, [2]),
    "footnote": (ROWS_XY + "Source: us\n", [7]),
    "header again": (ROWS_XY.replace("d,", "id,x,y\nd,"), [5]),
}


@pytest.mark.parametrize(("body", "lines"), NO_OBSERVATIONS.values(), ids=NO_OBSERVATIONS)
@pytest.mark.parametrize("kind", ["csv", "xlsx"])
def test_a_line_that_is_no_observation_is_refused_until_it_is_listed(body, lines, kind, tmp_path):
    path = written(tmp_path / "a.csv", "id,x,y\n" + body)
    if kind == "xlsx":
        rows = [[None, *line.split(",")] for line in path.read_text(encoding="utf-8").splitlines()]
        path = workbook(tmp_path / "a.xlsx", data=rows)
    listed = []
    for _ in lines:
        with pytest.raises(wb.WorkbenchError, match="skip_lines") as refusal:
            wb.mle(LINE, wb.File(path, skip_lines=listed))
        listed.append(int(re.search(r"skip_lines=\[(\d+)", str(refusal.value))[1]))
    assert sorted(listed) == lines
    fit = wb.mle(LINE, wb.File(path, skip_lines=listed))
    assert (fit.w["x"], fit.n, fit.skipped) == (pytest.approx(SLOPE), 5, len(lines))


@pytest.mark.parametrize(
    ("x", "y"),
    [
        ([1, 2, 3], [2, 4, 6]),
        ([0, 1, 2, 3], [0, 2, 4, 6]),
        ([1, 2, 3, 4, 10], [2, 3, 5, 4, 9]),
        (2.0 ** np.arange(12), 3.001 * 2.0 ** np.arange(12)),
        ([1, 3, 2], [1, 3, 2]),
    ],
)
def test_a_chance_sum_is_fitted_even_if_it_is_called_total(x, y, tmp_path):
    names = ["a"] * (len(x) - 1) + ["Total" if len(x) == 5 else "a"]
    text = pd.DataFrame({"firm": names, "x": x, "y": y}).to_csv(index=False)
    assert slope(text, tmp_path) == pytest.approx(np.polyfit(x, y, 1)[0])


AMBIGUOUS = {
    "ditto marks": ('x,y,n\n1,2,a\n2,4,"\n3,7,"\n', "line 3.*`quote`", {"quote": ""}),
    "ditto marks first": ('n,x,y\na,1,2\n",2,4\n",3,7\n', "line 3.*`quote`", {"quote": ""}),
    "rows in a cell": ('x,y,n\n1,2,a\n2,4,"b\n9,9,c"\n3,7,d\n', "`quote`", {"quote": '"'}),
    "struck out": ("n,x,y\n1,1,2\n2,2,4\n#3,3,999\n4,3,7\n", "Line 4.*`comment`", {"comment": "#"}),
    "a # in a name": ("n,x,y\n1,1,2\n2,2,4\n#3,3,7\n", "Line 4.*`comment`", {"comment": ""}),
    "no header": ("1.0,2\n2,4\n3,7\n", "no column names.*`names`", {"names": ["x", "y"]}),
    "prose": (
        "# y against x\n1  0  2\n2  0  4\n3  1  7\n",
        "comment.*`names`",
        {"names": ["x", "z", "y"]},
    ),
    "notes": ("# y x\n# (mg) (kg)\n1  2\n2  4\n3  7\n", "comment.*`names`", {"names": ["x", "y"]}),
    "long prose": ("# Effect y at dose x\n1  2\n2  4\n3  7\n", "`names`", {"names": ["x", "y"]}),
    "a name short": (
        "x,y\n1.0,2,5\n2,4,5\n3,7,5\n",
        "first or the last",
        {"names": ["x", "y", "z"], "header": 0},
    ),
    "colons": ("x:y\n1:2\n2:4\n3:7\n", "no column", {"separator": ":"}),
    "far down": (
        "note\n" * 150 + "x,y\n1,2\n2,4\n3,7\n",
        "first 101 rows.*`header`",
        {"header": 150},
    ),
    "an old table on top": ("x,y\n5,5\nx,y\n1,2\n2,4\n3,7\n", "line 3", {"header": 2}),
    "EBCDIC": ("x,y\n1,2\n2,4\n3,7\n".encode("cp500"), r"a\.csv", {"encoding": "cp500"}),
}


@pytest.mark.parametrize(("text", "cause", "options"), AMBIGUOUS.values(), ids=AMBIGUOUS)
def test_an_ambiguous_file_is_refused_and_its_option_reads_it(text, cause, options, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=cause):
        slope(text, tmp_path)
    assert slope(text, tmp_path, **options) == pytest.approx(2.5)


def test_real_rows_that_add_up_can_be_fitted(tmp_path):
    text = "x,y\n1,1\n2,2\n3,4\n6,7\n"
    with pytest.raises(wb.WorkbenchError, match="totals=False"):
        slope(text, tmp_path)
    assert slope(text, tmp_path, totals=False) == pytest.approx(
        np.polyfit([1, 2, 3, 6], [1, 2, 4, 7], 1)[0]
    )


@pytest.mark.parametrize(
    "options", [{}, {"delimiter": ","}, {"fmt": "%8.3f"}, {"footer": "end"}], ids=str
)
def test_numpys_savetxt_gives_the_clean_fit(options, tmp_path):
    header = options.get("delimiter", " ").join("xyz")
    np.savetxt(tmp_path / "a.txt", [[1, 2, 5], [2, 4, 0], [3, 7, 1]], header=header, **options)
    assert_allclose(wb.mle(LINE, tmp_path / "a.txt").w, [-2 / 3, 2.5])


@pytest.mark.parametrize(
    ("encoding", "note"), [("cp1252", "é"), ("utf-16", "한국어"), ("utf-8", "한국어")]
)
def test_a_late_accent_in_an_unused_column_does_no_harm(encoding, note, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 1001)
    early = "a" if encoding == "cp1252" else note
    text = (
        "x,y,n\n" + f"1,2,{early}\n2,4,{early}\n3,7,{early}\n" * 500 + f"1,2,a\n2,4,a\n3,7,{note}\n"
    )
    assert slope(text.encode(encoding), tmp_path) == pytest.approx(2.5)
    if encoding == "cp1252":
        with pytest.raises(wb.WorkbenchError, match=r"line 1504.*`encoding`"):
            slope(text.encode(encoding), tmp_path, wb.Spec("y ~ x + n"))


def test_the_result_says_how_the_file_was_read(tmp_path):
    text = "Towns\n\ny;g\n1,5;Kraków\n\n# later\n2,5;Łódź\n3,5;Łódź\n1;Kraków\n"
    path = written(tmp_path / "a.csv", text.encode("cp1250"))
    assert "Windows-1252" in repr(wb.mle(wb.Spec("y ~ g"), path))
    wb.compare(wb.Spec("y ~ g"), wb.File(path, encoding="cp1250"), seed=0).save(tmp_path / "a.nc")
    result = wb.load(tmp_path / "a.nc")
    assert result.mle.w.index[1] == "g[T.Łódź]"
    assert result.mle.reading == (
        "Read a.csv as cp1250 text, separated by semicolons, with decimal commas. "
        "Skipped 2 lines above the header, 1 empty line and 1 comment line."
    )
    result.to_html(tmp_path / "a.html")
    assert result.mle.reading in (tmp_path / "a.html").read_text(encoding="utf-8")


def test_a_row_of_error_cells_is_missing(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[*ROWS, ["#DIV/0!", "#REF!", "#N/A", "#VALUE!"]])
    with pytest.raises(wb.WorkbenchError, match=r"missing at row 7.*line 9"):
        wb.mle(SPEC, path)
    assert wb.mle(replace(SPEC, missing="drop"), path).dropped == 1


def test_true_numbers_and_text_with_decimal_commas_share_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", data=[["x", "y"], [1.125, 2], ["2,25", 4], [3.375, 7]])
    assert wb.mle(LINE, path).w["x"] == pytest.approx(2.5 / 1.125)


def test_other_workbooks_and_feather_give_the_clean_fit(tmp_path):
    book = xlwt.Workbook()
    sheet = book.add_sheet("data")
    for (i, j), cell in np.ndenumerate(np.array(ROWS, dtype=object)):
        sheet.write(i, j, cell)
    book.save(tmp_path / "a.xls")
    TABLE.to_excel(tmp_path / "a.ods", index=False)
    TABLE.to_feather(tmp_path / "a.feather")
    written(tmp_path / "really text.xls", CSV)
    for path in tmp_path.iterdir():
        assert_allclose(wb.mle(SPEC, path).w, EXPECTED)


@pytest.mark.parametrize(
    ("name", "writer", "cause"),
    [
        ("a.dta", "to_stata", "Stata"),
        ("a.zip", "to_csv", "zip"),
        ("a.pkl", "to_pickle", "pickle"),
        ("a.json", "to_json", "JSON"),
    ],
)
def test_other_formats_are_refused_by_name(name, writer, cause, tmp_path):
    getattr(TABLE[["cost", "t"]], writer)(tmp_path / name)
    with pytest.raises(wb.WorkbenchError, match=cause):
        wb.mle(SPEC, tmp_path / name)


def test_a_saved_index_is_no_input_unless_it_is_named(tmp_path):
    dd.from_pandas(TABLE[["durée", "t"]], npartitions=2).to_parquet(tmp_path / "dask")
    TABLE[["durée", "cost", "t"]].set_index("cost").to_parquet(tmp_path / "a.parquet")
    for path in (tmp_path / "dask", tmp_path / "a.parquet"):
        assert list(wb.mle(wb.Spec("t ~ ."), path).w.index) == ["Intercept", "durée"]
        assert len(wb.mle(wb.Spec(wb.basis.Polynomial(3)), path).w) == 4
    assert "cost" in wb.mle(wb.Spec("t ~ cost"), tmp_path / "a.parquet").w


def test_a_folder_is_read_as_pyarrow_reads_it(tmp_path):
    TABLE.to_parquet(tmp_path, partition_cols=["season"], basename_template="{i}.pq", index=False)
    (tmp_path / "_temporary").mkdir()
    TABLE.to_parquet(tmp_path / "_temporary" / "0.pq")
    for path in (tmp_path, tmp_path / "*" / "*.pq"):
        fit = wb.mle(wb.Spec("t ~ ."), path)
        assert fit.n == 7
        assert_allclose(fit.w, EXPECTED)


def test_a_period_in_parquet_is_refused(tmp_path):
    TABLE.assign(month=pd.period_range("2020", periods=7, freq="M")).to_parquet(
        tmp_path / "a.parquet"
    )
    with pytest.raises(wb.WorkbenchError, match="`month` holds dates"):
        wb.mle(wb.Spec("t ~ month"), tmp_path / "a.parquet")


@pytest.mark.parametrize("kind", [str, Path])
def test_brackets_in_an_absent_name_match_no_other_file(kind, tmp_path):
    written(tmp_path / "d1.csv", CSV)
    with pytest.raises(wb.WorkbenchError, match="no file"):
        wb.mle(SPEC, kind(tmp_path / "d[1].csv"))
    assert wb.mle(SPEC, str(tmp_path / "d[0-9].csv")).n == 7


LINED_UP = pd.DataFrame(
    {"city": ["Rome", "New York", "Oslo"], "x": [1, 2, 3], "y": [2, 4, 7], "z": [1, None, 3]}
)


@pytest.mark.parametrize(
    "text",
    [
        "  x y air temp\n1 1 2       31\n2 2 4       12\n3 3 7       55\n",
        "      city x y\n1     Rome 1 2\n2 New York 2 4\n3     Oslo 3 7\n",
        "city      x  y\nRome      1  2\nSankt Pau 2  4\nOslo      3  7\n",
        LINED_UP.to_string(index=False, na_rep=""),
        LINED_UP.rename(columns={"z": "quarter mile"}).to_string(),
        LINED_UP.set_index("city").rename_axis(None).to_string(),
        '"x" "y" "n"\n"1" 1 2 "5\\" disk"\n"2" 2 4 "a"\n"3" 3 7 "b"\n',
        "# x y inf 1990\n1 2 0 0\n2 4 0 0\n3 7 0 0\n",
        "x  y\n1.000  2\n2  4.000\n3  7\n",
    ],
)
def test_spaces_in_unused_cells_and_names_shift_no_column(text, tmp_path):
    assert slope(text, tmp_path) == pytest.approx(2.5)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("x\ty\tnote\n1\t1\t2.1\t\n2\t2\t3.9\t\n3\t5\t9.7\t\n", "first or the last"),
        ("x,y\n1,2,1\n2,3,9\n3,6,2\n", "first or the last"),
        ("# x [m] y [s]\n1 2.1 31 5\n2 3.9 12 6\n3 6.2 55 8\n", "may be a comment"),
        ("x,y\n1,2.1\n2,3.9\n3,6.2\n4,TRUE\n", "`TRUE`"),
        ("id,x,y\na,1,0.12\nb,2,0.39\nc,4,0.62\nMean,2.3,0.4\n", "means"),
    ],
)
def test_what_could_shift_or_spoil_a_column_is_refused(text, cause, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=cause):
        slope(text, tmp_path)


def test_utf_8_whose_first_accent_comes_late_stays_utf_8(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 100)
    path = written(tmp_path / "a.csv", "y g\n" + "1.5 Bern\n2.5 Genf\n" * 20 + "3 Zürich\n")
    assert wb.mle(wb.Spec("y ~ g"), path).w.index[-1] == "g[T.Zürich]"


def test_blanks_are_missing_among_numbers_too(tmp_path):
    spec = wb.Spec("y ~ x", missing="drop")
    assert slope("x,y\n1,2\n2,4\n5,-999\n3,7\n", tmp_path, spec, blanks=["-999"]) == pytest.approx(
        2.5
    )


@pytest.mark.parametrize("block", [150, 1 << 22])
@pytest.mark.parametrize("place", [2, 30, 52])
def test_a_total_that_was_sorted_in_among_its_rows(place, block, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    values = np.random.default_rng(0).integers(1, 100, (60, 2))
    rows = [f"a,{x},{y}\n" for x, y in np.insert(values, place, values.sum(axis=0), axis=0)]
    (tmp_path / "a.csv").write_text("name,x,y\n" + "".join(rows))
    with pytest.raises(wb.WorkbenchError, match=f"sums of other rows .* line {place + 2}\\)"):
        wb.mle(wb.Spec("y ~ x"), tmp_path / "a.csv")
    rows[place] = "a,2500,7000\n"  # a giant, and no total
    (tmp_path / "a.csv").write_text("name,x,y\n" + "".join(rows))
    assert wb.mle(wb.Spec("y ~ x"), tmp_path / "a.csv").n == 61


def test_a_number_among_flags_is_the_cell_that_is_named(tmp_path):
    (tmp_path / "a.csv").write_text("b,y\n" + "True,1\nFalse,2\n" * 5 + "2,3\nTrue,1\n")
    with pytest.raises(wb.WorkbenchError, match=r"`b` holds `2` .*line 12\), among cells"):
        wb.mle(wb.Spec("y ~ b"), tmp_path / "a.csv")


@pytest.mark.parametrize("decimal", ".,")
@pytest.mark.parametrize(
    ("cell", "value"),
    [(" 7 ", 7), ("+7e0", 7), ('"7"', 7), ("−7", -7), ("1 234", 1234), ("NA", None), ("?", None)],
)
def test_a_late_block_reads_a_cell_as_the_first_does(cell, value, decimal, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    x = np.arange(40) + 0.5
    y = np.sin(x).round(3)
    lines = [f"{a};{b}\n".replace(".", decimal) for a, b in zip(x, y, strict=True)]
    lines[30] = f"{cell};{y[30]}\n\n".replace(".", decimal)
    (tmp_path / "a.csv").write_text("x;y\n" + "".join(lines), encoding="utf-8")
    x[30] = np.nan if value is None else value
    fit = wb.mle(wb.Spec("y ~ x", missing="drop"), tmp_path / "a.csv")
    assert (fit.dropped, fit.skipped) == (value is None, 1)
    assert fit.w["x"] == pytest.approx(np.polyfit(x[x == x], y[x == x], 1)[0], rel=1e-12)


def test_a_code_for_a_gap_holds_in_a_late_block(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    (tmp_path / "a.csv").write_text("x,y\n" + "1,2\n2,5\n3,6\n" * 20 + "-999,4\n2,4\n")
    data = wb.File(tmp_path / "a.csv", blanks=["-999"])
    assert wb.mle(wb.Spec("y ~ x", missing="drop"), data).dropped == 1


@pytest.mark.parametrize("block", [7, 23, 60, 200])
def test_no_row_is_lost_after_a_cell_that_runs_into_the_next_block(block, tmp_path, monkeypatch):
    x = np.arange(300.0)
    notes = ["a\nlong\nnote" if k % 3 else "short" for k in range(300)]
    table = pd.DataFrame({"x": x, "note": notes, "y": np.sin(x)})
    table.to_csv(tmp_path / "a.csv", index=False)
    source = Files(wb.File(tmp_path / "a.csv"), ["x", "y"])
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    chunks = list(source.chunks(["x"], ["x"]))
    assert [float(v) for raw in chunks for v in raw.columns["x"].to_pylist()] == x.tolist()
    lines = 2 + np.cumsum([0, *(note.count("\n") + 1 for note in notes[:-1])])
    assert np.concatenate([raw.origin.lines for raw in chunks]).tolist() == lines.tolist()
    assert source.count() == 300


def test_a_long_cell_beside_an_empty_one_is_read(tmp_path):
    text = f'x,y,n\n1,2,a\n2,4,a\n,9,"{"a" * 200_000}"\n3,7,a\n'
    assert slope(text, tmp_path, wb.Spec("y ~ x", missing="drop")) == pytest.approx(2.5)


def test_a_record_that_never_ends_is_refused_at_the_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", 50)
    monkeypatch.setattr(limits, "LINE_LENGTH", 100)
    with pytest.raises(wb.WorkbenchError, match="quoted cell on line 3"):
        slope('x,y,n\n1,2,a\n2,4,"a\n' + 'b","a\n' * 100 + 'b"\n', tmp_path)


STATISTICS = {
    "describe": lambda table: table.describe(),
    "count and mean": lambda table: table.agg(["count", "mean"]),
    "sd and mean": lambda table: table.agg(["std", "mean"]),
    "rounded means": lambda table: table.agg(["min", "max", "mean"]).round(2),
    "range and sum": lambda table: table.agg(["min", "max", "sum"]),
    "count alone": lambda table: table.agg(["count"]),
    "in German": lambda table: table.agg(["std", "mean"]).set_axis(["Streuung", "Mittel"]),
    "count in German": lambda table: table.agg(["count"]).set_axis(["Anzahl"]),
}


@pytest.mark.parametrize("block", [60, 1 << 22])
@pytest.mark.parametrize("statistics", STATISTICS.values(), ids=STATISTICS)
def test_a_block_of_statistics_under_the_table_is_refused(statistics, block, tmp_path, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK_CHARACTERS", block)
    table = pd.DataFrame(np.random.default_rng(0).normal(1, 3, (41, 2)).round(3), columns=[*"xy"])
    text = pd.concat([table, statistics(table)]).to_csv()
    with pytest.raises(wb.WorkbenchError, match=r"(sums|means|counts|deviations) of other rows"):
        slope(text, tmp_path)
    found = slope(text, tmp_path, skip_lines=range(43, 60))
    assert found == pytest.approx(np.polyfit(table["x"], table["y"], 1)[0])


@pytest.mark.parametrize("word", ["mean", "count", "total"])
def test_a_word_that_many_rows_hold_is_no_label(word, tmp_path):
    y = [3, 5, 4, 4, 4, 5, 6, 5, 8, 4]
    text = pd.DataFrame({"kind": word, "g": list("ab") * 5, "y": y}).to_csv(index=False)
    assert wb.mle(wb.Spec("y ~ g"), written(tmp_path / "a.csv", text)).n == 10


def test_a_number_for_a_sheet_is_taken_for_its_name(tmp_path):
    path = workbook(tmp_path / "a.xlsx", **{"2026": ROWS})
    assert wb.mle(SPEC, wb.File(path, sheet=2026)).n == 7
    with pytest.raises(wb.WorkbenchError, match=r"no sheet called `0`.*`2026`"):
        wb.mle(SPEC, wb.File(path, sheet=0))


@pytest.mark.parametrize(
    "text",
    [
        "x\ty\n1\t950\n2\t980\n3\t1.020\n",
        "x;y\n1;950\n2;980\n3;1,020\n",
        "x y\n1 7\n2 980\n3 1.025\n",
    ],
)
def test_a_mark_that_only_some_cells_have_may_set_off_thousands(text, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=r"line 4.*decimals or thousands"):
        slope(text, tmp_path)
    assert slope(text, tmp_path, decimal="." if ";" in text else ",") > 30


@pytest.mark.parametrize("name", ["0.txt", "2.txt"])
def test_a_file_of_a_glob_is_not_guessed_to_differ_from_the_others(name, tmp_path):
    written(tmp_path / "1.txt", "x\ty\n1,5\t950\n2,5\t980\n")
    written(tmp_path / name, "x\ty\n4\t1.025\n5\t1.055\n")
    with pytest.raises(wb.WorkbenchError, match=f'{name} could .*decimal=","'):
        wb.mle(LINE, tmp_path / "*.txt")
    assert wb.mle(LINE, wb.File(tmp_path / "*.txt", decimal=",")).w["x"] == pytest.approx(30)


@pytest.mark.parametrize("new", ["x\ty\n1.000\t1,5\n2.000\t2,5\n", "x,n\n1.000,a\n2.000,b\n"])
def test_a_prediction_does_not_guess_another_mark_than_the_fit_read(new, tmp_path):
    path = written(
        tmp_path / "a.txt", "x\ty\n1.000\t1,5\n2.000\t2,4\n3.000\t3,7\n4.500\t4,9\n5.000\t5\n"
    )
    wb.compare(LINE, path, seed=0).save(tmp_path / "a.nc")
    fit = wb.load(tmp_path / "a.nc").mle
    with pytest.raises(wb.WorkbenchError, match='decimal=","'):
        fit.predict(written(tmp_path / "new.txt", new))
    found = fit.predict(wb.File(tmp_path / "new.txt", decimal=","))
    assert_allclose(found, fit.predict([1000, 2000]))


def test_between_commas_a_point_is_a_decimal_one(tmp_path):
    assert slope("x,y\n10,20\n10.125,22\n", tmp_path) == pytest.approx(16)


def test_a_lone_column_has_no_separator_to_suggest_its_mark(tmp_path):
    with pytest.raises(wb.WorkbenchError, match="decimals or thousands"):
        wb.mle(wb.Spec("y ~ 1"), written(tmp_path / "a.csv", "y\n1,500\n2,500\n"))


@pytest.mark.parametrize("last", ["end of run", "end,of", "10,24"])
def test_the_advice_for_one_file_of_a_glob_takes_no_row_from_another(last, tmp_path):
    written(tmp_path / "0.csv", f"x,y\n1,3\n2,5\n3,7\n4,9\n{last}\n")
    written(tmp_path / "1.csv", "x,y\n" + "".join(f"{x},{2 * x + 1}\n" for x in range(5, 13)))
    with pytest.raises(wb.WorkbenchError) as refusal:
        wb.mle(LINE, tmp_path / "*.csv")
    advice = ast.literal_eval(re.search(r"skip_lines=(.*?)\)`", str(refusal.value))[1])
    for lines in (advice, {"0.csv": [6]}):
        fit = wb.mle(LINE, wb.File(tmp_path / "*.csv", skip_lines=lines))
        assert (fit.n, fit.skipped) == (12, 1)
    with pytest.raises(wb.WorkbenchError, match=r"`2\.csv`, which is not read"):
        wb.mle(LINE, wb.File(tmp_path / "*.csv", skip_lines={"2.csv": [6]}))


@pytest.mark.parametrize(
    ("text", "options", "cause"),
    [
        ("# x y\n1 2.1 0.1\n2 3.9 0.2\n3 6.2 0.1\n", {}, "`names`"),
        ("# x y\n1 10\n2 21\n# y x\n41 4\n50 5\n", {}, "Line 4.*another order"),
        ("x,y\n1,10\n2,21\ny,x\n41,4\n50,5\n", {"skip_lines": [4]}, "Line 4.*another order"),
    ],
)
def test_a_header_that_may_not_fit_its_rows_is_refused(text, options, cause, tmp_path):
    with pytest.raises(wb.WorkbenchError, match=cause):
        slope(text, tmp_path, **options)


def test_joined_files_with_one_header_are_read(tmp_path):
    assert slope("# x y\n1 2\n2 4\n# x y\n3 7\n", tmp_path) == pytest.approx(2.5)


def test_a_lined_up_cell_with_a_space_may_come_late(tmp_path):
    x = np.arange(600.0)
    table = pd.DataFrame(
        {"id": 7, "land": ["France"] * 599 + ["United Kingdom"], "x": x, "y": 2 * x}
    )
    assert slope(table.to_string(index=False), tmp_path) == pytest.approx(2)


@pytest.mark.parametrize("mark", ["..", r"\N"])
def test_the_gaps_of_the_world_bank_and_of_mysql(mark, tmp_path):
    text = f"g,x,y\na,1,2\nb,2,4\n{mark},{mark},5\na,3,7\n"
    assert slope(text, tmp_path, wb.Spec("y ~ x", missing="drop")) == pytest.approx(2.5)
    with pytest.raises(wb.WorkbenchError, match="stands for a missing value"):
        slope(text, tmp_path, wb.Spec("y ~ g"))
