import gzip
import unicodedata

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import workbench as wb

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
