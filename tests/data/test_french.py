import csv
import io
import os
import re
import zipfile

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from helpers import find_french, read_french
from helpers.data import french

MADE_UP = """\
This file was made up using the 202403 CRSP database.
It has big, small, and other firms, chosen in a café.

Missing data are indicated by -99.99 or -999.

  Average Value Weighted Returns -- Monthly
,Food ,Oil
202311,   1.50,  -0.25
202312, -99.99,   2.00

  Average Equal Weighted Returns -- Monthly
,Food ,Oil
202311,   3.00,   -999
202312,   4.00,   0.00

 Annual Factors:
January-December
,Food ,Oil
  2023,1234.50,  -7.25

Copyright nobody
"""
TITLES = [
    "Average Value Weighted Returns -- Monthly",
    "Average Equal Weighted Returns -- Monthly",
    "Annual Factors: January-December",
]
MONTHS = pd.period_range("2023-11", periods=2, freq="M", name="date")
TABLES = [
    pd.DataFrame({"Food": [1.5, np.nan], "Oil": [-0.25, 2]}, MONTHS),
    pd.DataFrame({"Food": [3.0, 4], "Oil": [np.nan, 0]}, MONTHS),
    pd.DataFrame({"Food": 1234.5, "Oil": -7.25}, pd.PeriodIndex(["2023"], freq="Y", name="date")),
]
NUMBER = re.compile(r"-?[\d.]+")


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, contents in members.items():
            archive.writestr(name, contents)
    return data.getvalue()


def grid(text):
    rows = [line.split(",") for line in text.splitlines()]
    width = max(map(len, rows))
    return [row + [""] * (width - len(row)) for row in rows]


def resaved(text, separator=",", mark=".", digits=".10g", **options):
    """The text as a spreadsheet writes it: rows of one width, and numbers spelt its own way."""

    def spelt(cell):
        is_number = NUMBER.fullmatch(cell.strip())
        return format(float(cell), digits).replace(".", mark) if is_number else cell

    writer = csv.writer(out := io.StringIO(), delimiter=separator, **options)
    writer.writerows([map(spelt, row) for row in grid(text)])
    return out.getvalue().encode("utf-8-sig")


def workbook(text):
    def cell(value):
        if NUMBER.fullmatch(value.strip()):
            return f'<table:table-cell office:value-type="float" office:value="{float(value)}"/>'
        kind = ' office:value-type="string"' if value else ""
        return f"<table:table-cell{kind}><text:p>{value}</text:p></table:table-cell>"

    rows = "".join(
        f"<table:table-row>{''.join(map(cell, r))}</table:table-row>" for r in grid(text)
    )
    return zipped(
        {
            "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
            "META-INF/manifest.xml": "<manifest:manifest/>",
            "content.xml": f'<table:table table:name="Sheet1">{rows}</table:table>',
        }
    )


@pytest.fixture
def write(tmp_path):
    def write(contents, name="made_up.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


FORMS = {
    "lf.csv": MADE_UP,
    "crlf_latin1.CSV": MADE_UP.replace("\n", "\r\n").encode("latin-1"),
    "cr.csv": MADE_UP.replace("\n", "\r"),
    "published.zip": zipped({"a.CSV": MADE_UP}),
    "from_a_mac.ZIP": zipped({"a/a.csv": MADE_UP, "__MACOSX/a/._a.csv": "x"}),
    "resaved.csv": resaved(MADE_UP),
    "semicolons.csv": resaved(MADE_UP, ";", ","),
    "quoted_commas.csv": resaved(MADE_UP, ",", ",", quoting=csv.QUOTE_ALL),
    "tabs.txt": resaved(MADE_UP, "\t"),
    "two_decimals.csv": resaved(MADE_UP, digits=".2f"),
    "minus_signs.csv": MADE_UP.replace(" -0", " \N{MINUS SIGN}0"),
    "named_dates.csv": MADE_UP.replace(",Food", "Date,Food"),
    "empty_row.csv": MADE_UP.replace("202312", "\n202312"),
    "newest_first.csv": re.sub(r"(202311.*\n)(202312.*\n)", r"\2\1", MADE_UP),
    "workbook.ods": workbook(MADE_UP),
}


@pytest.mark.parametrize("name", FORMS)
def test_every_table_is_read_however_the_file_was_saved(write, name):
    for position, expected in enumerate(TABLES):
        table = read_french(write(FORMS[name], name), position)
        assert_frame_equal(table, expected)
        assert table.attrs == {"vintage": "202403", "title": TITLES[position], "titles": TITLES}


@pytest.mark.parametrize(
    ("choice", "position"),
    [("EQUAL monthly", 1), ("value-weighted", 0), ("annual", 2), (TITLES[1], 1), (-1, 2)],
)
def test_a_table_is_chosen_by_words_or_position(write, choice, position):
    assert_frame_equal(read_french(write(MADE_UP), choice), TABLES[position])


@pytest.mark.parametrize(("choice", "count"), [("monthly", 2), ("daily", 0), (3, 0), (None, 0)])
def test_an_unclear_choice_lists_the_tables(write, choice, count):
    with pytest.raises(ValueError, match=f"(?s)matches {count} of its tables.*2: Annual"):
        read_french(write(MADE_UP), choice)


def test_a_bare_table_is_titled_by_its_frequency(write):
    table = read_french(str(write(",Mom\n20240229, 0.5\n")), "daily")
    assert table["Mom"].to_dict() == {pd.Period("2024-02-29", "D"): 0.5}
    assert table.attrs == {"vintage": None, "title": "Daily", "titles": ["Daily"]}


REFUSED = {
    "empty.csv": ("", "expected Ken French's layout"),
    "page.csv": ("<html>Please sign in</html>", "expected Ken French's layout"),
    "prices.csv": ("Date,Close\n2024-01-02,10.5\n", "row 2 has the date '2024-01-02'"),
    "header_only.csv": (",Food,Oil\n", "expected Ken French's layout"),
    "utf16.csv": (MADE_UP.encode("utf-16"), "UTF-8"),
    "cut.csv": (MADE_UP[: MADE_UP.index(",   2.00")], "row 9 has 1 values, but the header has 2"),
    "cut.zip": (zipped({"a.csv": MADE_UP})[:200], "not a zip file"),
    "two.zip": (zipped({"a.csv": MADE_UP, "b.csv": MADE_UP}), "holds 2 data files"),
    "word.csv": (MADE_UP.replace("1.50", "#REF!"), "row 8 has '#REF!' for Food"),
    "blank.csv": (MADE_UP.replace("1.50", ""), "row 8 has '' for Food"),
    "percent.csv": (MADE_UP.replace("1.50", "1.5%"), "row 8 has '1.5%' for Food"),
    "thousands.csv": (MADE_UP.replace("   1.50", '"1,500"'), "row 8 has '1,500' for Food"),
    "month_13.csv": (MADE_UP.replace("202312", "202313"), "row 9 has the date '202313'"),
    "named_month.csv": (MADE_UP.replace("202312", "Dec-23"), "row 9 has the date 'Dec-23'"),
    "mixed_dates.csv": (MADE_UP.replace("202312", "2023"), "row 9 has the date '2023'"),
    "twice.csv": (MADE_UP.replace("202312", "202311"), "row 9 .* an earlier row has it"),
    "same_names.csv": (MADE_UP.replace("Oil", "Food"), "blank or repeated"),
    "lost_header.csv": (MADE_UP.replace("December\n,Food ,Oil", ""), "row 18 .* no header row"),
}


@pytest.mark.parametrize("name", REFUSED)
def test_anything_else_is_refused_with_the_cause(write, name):
    contents, cause = REFUSED[name]
    with pytest.raises(ValueError, match=f"^{name}: .*{cause}"):
        read_french(write(contents, name))


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent.csv"):
        read_french(tmp_path / "absent.csv")


@pytest.mark.parametrize("name", ["lf.csv", "published.zip"])
def test_the_size_is_limited(write, monkeypatch, name):
    monkeypatch.setattr(french, "MAX_BYTES", 100)
    with pytest.raises(ValueError, match="over the limit of 100"):
        read_french(write(FORMS[name], name))


def put(home, name):
    path = home / "french" / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    return path


@pytest.mark.parametrize(
    "name",
    [
        "F-F_Mom_CSV.zip", "f-f_mom.CSV", "F-F_Mom_CSV/F-F_Mom.csv", "F-F_Mom_CSV (1).zip",
        "F-F_Mom_CSV(2).zip", "F-F_Mom 2.csv", "F-F_Mom-2.csv", "F-F_Mom.xlsx",
    ],
)  # fmt: skip
def test_a_data_set_is_found_under_any_usual_name(home, name):
    path = put(home, name)
    assert find_french("F-F_Mom").samefile(path)
    assert find_french("F-F_Mom_daily") is None


def test_other_data_sets_are_not_taken_for_it(home):
    assert find_french("F-F_Mom") is None
    for name in ("F-F_Mom_daily_CSV.zip", "._F-F_Mom.csv", "F-F_Mom_CSV.zip.part", "F-F_Mom.txt"):
        put(home, name)
    assert find_french("F-F_Mom") is None


def test_an_unfinished_download_is_not_found(home):
    put(home, ".part-abc/F-F_Mom_CSV.zip")
    put(home, "F-F_Mom_CSV.zip.download/F-F_Mom_CSV.zip")
    assert find_french("F-F_Mom") is None


@pytest.mark.parametrize("older", [0, 1])
def test_the_newest_copy_is_taken(home, older):
    copies = [put(home, "F-F_Mom_CSV.zip"), put(home, "F-F_Mom.csv")]
    os.utime(copies[older], (1e9, 1e9))
    assert find_french("F-F_Mom").samefile(copies[1 - older])


REAL = {
    "2019/17_Industry_Portfolios.CSV": ("202002", 8),
    "2019/F-F_Momentum_Factor.CSV": ("201902", 2),
    "2019/F-F_Research_Data_5_Factors_2x3.CSV": ("201902", 2),
    "2025/17_Industry_Portfolios_CSV.zip": ("202509", 8),
    "2025/25_Portfolios_5x5_CSV.zip": ("202510", 10),
    "2025/F-F_Momentum_Factor_CSV.zip": ("202509", 2),
    "2025/F-F_Momentum_Factor_daily_CSV.zip": ("202510", 1),
    "2025/F-F_Research_Data_5_Factors_2x3_CSV.zip": ("202509", 2),
    "2025/F-F_Research_Data_5_Factors_2x3_daily_CSV.zip": ("202510", 1),
}


@pytest.mark.parametrize("name", REAL)
def test_every_number_in_the_real_files_is_read(real_data, write, name):
    path, (vintage, count) = real_data / "french" / name, REAL[name]
    source = next(zipfile.Path(path).iterdir()) if path.suffix == ".zip" else path
    text = source.read_text(encoding="latin-1")
    rows = re.findall(r"(?m)^ *\d+,(.*)", text)
    expected = np.loadtxt(rows, delimiter=",", ndmin=2)

    tables = [read_french(path, position) for position in range(count)]
    assert (tables[0].attrs["vintage"], len(tables[0].attrs["titles"])) == (vintage, count)
    np.testing.assert_array_equal(np.vstack(tables), np.where(expected == -99.99, np.nan, expected))
    assert_frame_equal(read_french(write(resaved(text, ";", ",")), count - 1), tables[-1])
