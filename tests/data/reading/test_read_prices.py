import re

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from vendor_files import (
    ADJUSTED,
    BAR,
    CLEAN,
    DAY,
    HEADER,
    LAYOUTS,
    PLAIN,
    RATIO,
    RAW,
    panel,
    scaled,
    text,
    write,
    write_xlsx,
    write_zip,
)

from helpers import read_prices
from helpers.data.reading import files, tables

LINES = CLEAN.splitlines()
SEMICOLONS = CLEAN.replace(",", ";")
GROUPED = text(HEADER.replace(",", ";"), DAY + ";{o:,.2f};{h:,.2f};{l:,.2f};{c:,.2f};{v:,.0f}")


@pytest.fixture
def read(tmp_path):
    return lambda contents, name="ACME.csv": read_prices(write(tmp_path, {name: contents}) / name)


def assert_same(found, expected):
    assert_frame_equal(found, expected, rtol=1e-12)


def dated(spelling, bars=PLAIN):
    return text(HEADER, f"{spelling},{BAR}", bars)


@pytest.mark.parametrize("name", LAYOUTS)
def test_each_vendors_layout(read, name):
    contents, meant = LAYOUTS[name]
    prices = read(contents, name)
    assert_same(prices, panel(meant))
    np.testing.assert_allclose(prices["close"] * prices["volume"], RAW["close"] * RAW["volume"])


def test_real_exports(real_data):
    checked = 0
    for path in sorted((real_data / "price_files").glob("*/*")):
        prices = read_prices(path)
        returns = prices["close"].unstack().pct_change()
        assert len(prices) > 600 and prices.notna().all(axis=None), path.name
        assert returns.min(axis=None) > -0.55, path.name
        if "AAPL" in returns and "2014-06-09" in returns.index:
            assert returns.loc["2014-06-09", "AAPL"] == pytest.approx(0.016, abs=2e-4)
            money = prices.loc[("2014-06-06", "AAPL"), ["close", "volume"]].prod()
            assert money == pytest.approx(8.07e9, rel=0.01)
            checked += 1
    assert checked == 5


SAVED = {
    "semicolons": SEMICOLONS,
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands commas": GROUPED,
    "thousands points": GROUPED.translate(str.maketrans(",.", ".,")),
    "thousands spaces": GROUPED.translate(str.maketrans(",.", "\xa0,")),
    "Windows' code page": GROUPED.translate(str.maketrans(",.", "\xa0,")).encode("cp1252"),
    "tabs": CLEAN.replace(",", "\t"),
    "BOM and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "bare CR": CLEAN.replace("\n", "\r").rstrip(),
    "padded capitals": CLEAN.upper().replace(",", " , "),
    "title": "Acme, daily prices\nDate,2021-04-01\n\n" + CLEAN,
    "headings": ",Prices,,,,\n" + CLEAN,
    "dashes for units": CLEAN.replace("Volume\n", "Volume\n,-,-,-,-,-\n"),
    "empty rows": "\n".join([*LINES[:3], "", "  ", ",,,,,", *LINES[3:], "", ""]),
    "null rows": CLEAN + "2021-03-22,null,null,null,null,null\n",
    "empty last column": CLEAN.replace("\n", ",\n"),
    "a repeated row": CLEAN + LINES[2],
    "adjusted columns only": CLEAN.replace(",", ",Adj ", 5),
    "day first": dated("{d:%d/%m/%Y}"),
    "dots": dated("{d:%d.%m.%Y}"),
    "short years": dated("{d.month}/{d.day}/{d:%y}"),
    "short years, day first": dated("{d:%d/%m/%y}"),
    "month names": dated('"{d:%a, %B %d, %Y}"'),
    "short month names": dated("{d:%d-%b-%y}"),
    "serial numbers": re.sub(r"2021-03-(\d\d)", lambda day: str(44255 + int(day[1])), CLEAN),
    "midnight in Hong Kong": dated(DAY + "T00:00:00+08:00"),
    "late in New York": dated("{ny:%Y-%m-%d 23:30:00%z}"),
}


@pytest.mark.parametrize("how", SAVED)
def test_a_file_as_people_save_it(read, how):
    assert_same(read(SAVED[how]), panel())


def test_a_file_read_in_many_blocks(read, monkeypatch):
    monkeypatch.setattr(tables, "HEAD_ROWS", 2)
    monkeypatch.setattr(tables, "BLOCK_CHARACTERS", 100)
    assert_same(read(SAVED["empty rows"]), panel())
    with pytest.raises(ValueError, match="row 20 has 'x' for low"):
        read(SAVED["empty rows"].rstrip() + "\n2021-03-22,1,1,x,1,1")


def test_each_file_settles_its_own_date_order(tmp_path):
    write(tmp_path, {"A.csv": dated("{d:%d/%m/%Y}"), "B.csv": dated("{d:%m/%d/%Y}")})
    assert_same(read_prices(tmp_path), panel(tickers="AB"))


MONTHLY = pd.concat([PLAIN, PLAIN]).set_axis(pd.date_range("2020", periods=30, freq="MS"))
REFUSED = [
    (dated("{d:%m/%d/%Y}", PLAIN[:5]), "order of day and month is ambiguous"),
    (dated("{d:%y/%m/%d}"), "ambiguous"),
    (dated("{d:%m/%d/%Y}") + "22/03/2021,1,1,1,1,1", "row 17 has '22/03/2021' for date"),
    (CLEAN + "2021-02-30,1,1,1,1,1", "row 17 has '2021-02-30' for date"),
    (CLEAN + "Total,1,1,1,1,1", "row 17 has 'Total' for date"),
    (CLEAN + "2021-03-02,1,1,1,1,1", r"row 3.*row 17.*conflicting duplicates.*ACME on 2021-03-02"),
    (dated("2021-03-01 09:{i:02}"), "intraday"),
    (text(HEADER + ",Time", f"20210301,{BAR},09{{i:02}}00"), "intraday"),
    (dated(DAY, MONTHLY[:15]) + dated(DAY, MONTHLY[15:]).removeprefix(HEADER), "monthly"),
    (text("Date,Open,High,Low,Volume", DAY + ",{o},{h},{l},{v}"), "no close column"),
    (text(HEADER + ",Close", f"{DAY},{BAR},1"), "more than one column is named 'Close'"),
    ("Title\n\n" + CLEAN + "\n \n2021-03-22,1,1,1,12..5,1", "row 21 has '12..5' for close"),
    (CLEAN + "2021-03-22,1,inf,1,1,1", "row 17 has 'inf' for high"),
    (CLEAN + '2021-03-22,1,"1,5",1,1,1', "row 17 has '1,5' for high"),
    (CLEAN + "2021-03-22,1,1", "row 17 has 3 fields"),
    (HEADER.replace(",", ";") + "\n2021-03-01;1,234;1,234;1,234;1,234;5", "decimals or thousands"),
    (text(HEADER + ",Ticker", f"{DAY},{BAR},"), "row 2 has no ticker"),
    (HEADER, "no prices"),
    ("", "empty"),
    ("<html>Exceeded the daily limit</html>", "no date or close column"),
    (CLEAN.encode("utf-16"), "UTF-8"),
]


@pytest.mark.parametrize(("contents", "cause"), REFUSED, ids=[cause for _, cause in REFUSED])
def test_a_refusal_names_the_file_and_the_cause(read, contents, cause):
    with pytest.raises(ValueError, match=rf"^ACME\.csv.*{cause}"):
        read(contents)


@pytest.mark.parametrize("ticker", ["NA", "TRUE", "0700", "BRK.B", "NAN", "1E5", "LOW", "DATA"])
def test_tickers_stay_text(read, ticker):
    expected = panel(tickers=[ticker])
    assert_same(read(CLEAN, f"{ticker}.csv"), expected)
    assert_same(read(text(f"Symbol,{HEADER}", f"{ticker},{DAY},{BAR}")), expected)
    assert_same(read(LAYOUTS["yfinance/export.csv"][0].replace("ACME", ticker)), expected)


def test_names_lose_only_their_decoration(tmp_path):
    names = ["brk-a.us.txt", "BRK-B (1).csv", "BRK_D.csv", "vod_uk_d.csv", "vod_us_d.csv"]
    prices = read_prices(write(tmp_path, dict.fromkeys([*names, "0700.HK.CSV"], CLEAN)))
    assert list(prices.index.levels[1]) == ["0700.HK", "BRK-A", "BRK-B", "BRK_D", "VOD", "VOD.UK"]


@pytest.mark.parametrize("other", ["acme_us_d.csv", "london/ACME.csv"])
def test_two_files_never_merge_by_accident(tmp_path, other):
    write(tmp_path, {"ACME.csv": dated(DAY, PLAIN[:5]), other: dated(DAY, PLAIN[5:])})
    with pytest.raises(ValueError, match="both hold ACME"):
        read_prices(tmp_path)


def test_files_that_state_the_ticker_are_joined_before_splits_are_applied(tmp_path):
    lines = text(f"Ticker,{HEADER},Split", f"ACME,{DAY},{BAR},{{s}}", RAW).splitlines(True)
    write(tmp_path, {"early.csv": "".join(lines[:6]), "late.csv": "".join(lines[:1] + lines[6:])})
    assert_same(read_prices(tmp_path), panel())


@pytest.mark.parametrize("ratio", [7, 1.5, 0.1, 1.05])
@pytest.mark.parametrize("already_adjusted", [False, True])
@pytest.mark.parametrize("no_split", [0, 1, np.nan])
def test_a_split_ratio_is_applied_once(read, ratio, already_adjusted, no_split):
    bars = PLAIN if already_adjusted else scaled(PLAIN, np.where(np.arange(15) < 5, ratio, 1))
    table = pd.concat(
        [
            bars.assign(ticker="A", split=np.where(RATIO == 1, no_split, ratio)),
            PLAIN.assign(ticker="B", split=no_split),
        ]
    )
    assert_same(read(table.to_csv()), panel(tickers="AB"))


def test_a_split_on_a_day_without_prices(read):
    table = RAW.assign(split=RATIO)
    table.iloc[5, :5] = np.nan
    assert_same(read(table.to_csv()).dropna(), panel(PLAIN.drop(PLAIN.index[5])))


def test_a_raw_price_never_stands_in_for_a_missing_adjusted_one(tmp_path):
    table = RAW.assign(adj_close=ADJUSTED["close"].mask(np.arange(15) == 2))
    prices = read_prices(write(tmp_path, {"A.csv": table.to_csv(), "B.csv": CLEAN}))
    expected = pd.concat([panel(ADJUSTED.drop(PLAIN.index[2]), "A"), panel(PLAIN, "B")])
    assert_same(prices.dropna(), expected.sort_index())


@pytest.mark.parametrize("suffix", ["csv", "parquet"])
@pytest.mark.parametrize("ticker_first", [False, True])
@pytest.mark.parametrize("dates_in_index", [False, True])
def test_two_level_headers(tmp_path, suffix, ticker_first, dates_in_index):
    expected = panel(tickers=["LOW", "NA", "OPEN"]).iloc[1:]  # LOW lists a day late.
    wide = expected.rename(columns=str.title).unstack().tz_localize("Asia/Hong_Kong")
    wide = wide.rename_axis(index="Date", columns=["Price", "Ticker"])
    wide = wide.swaplevel(axis=1).sort_index(axis=1) if ticker_first else wide
    wide, path = wide if dates_in_index else wide.reset_index(), tmp_path / f"all.{suffix}"
    getattr(wide, f"to_{suffix}")(path, **({} if dates_in_index else {"index": False}))
    assert_same(read_prices(path), expected)


def test_parquet_with_any_column_types(tmp_path):
    expected = panel(tickers=["0700", "NA"])
    table = expected.reset_index()
    for i, variant in enumerate(
        [
            expected,
            table.astype({"ticker": "category", "volume": "int64", "date": "M8[ns]"})[::-1],
            table.astype(str),
            table.assign(date=table["date"].dt.date),
            table.assign(date=table["date"].dt.strftime("%Y%m%d").astype(int)),
        ]
    ):
        variant.to_parquet(tmp_path / f"{i}.parquet")
        assert_same(read_prices(tmp_path / f"{i}.parquet"), expected)
    table.to_parquet(tmp_path / "parts", partition_cols=["ticker"])
    assert_same(read_prices(tmp_path / "parts"), expected)


def test_workbooks(tmp_path):
    header, rows = HEADER.split(","), [list(row) for row in PLAIN.itertuples()]
    long = [["Prices"], [], ["Ticker", *header]]
    long += [[ticker, *row] for ticker in (True, "0700", 7203.0) for row in rows]
    path = write_xlsx(tmp_path / "long.xlsx", {"About": [["Made up"]], "Data": long})
    assert_same(read_prices(path), panel(tickers=["0700", "7203", "TRUE"]))

    path = write_xlsx(tmp_path / "ACME.xlsx", {"Sheet1": [header, *rows]})
    assert_same(read_prices(path), panel())
    path = write_xlsx(tmp_path / "tabs.xlsx", dict.fromkeys("AB", [header, *rows]))
    assert_same(read_prices(path), panel(tickers="AB"))

    merged = [["Ticker", "A", *[""] * 4, "B"], ["Price", *header[1:] * 2], ["Date"]]
    path = write_xlsx(tmp_path / "wide.xlsx", {"Sheet1": merged + [r + r[1:] for r in rows]})
    assert_same(read_prices(path), panel(tickers="AB"))

    path = write_xlsx(tmp_path / "bad.xlsx", {"A": [header, *rows], "B": rows})
    with pytest.raises(ValueError, match="bad.xlsx: sheet B: it has no header row"):
        read_prices(path)


STRAYS = ["README", "readme.txt", "LICENSE", ".DS_Store", "__MACOSX/._A.csv", "~$A.xlsx"]
STRAYS += ["sectors.csv", "chart.png", "Thumbs.db", ".ipynb_checkpoints/A-checkpoint.csv"]


def test_folders_and_zips_pass_over_strays(tmp_path):
    contents = {"A.csv": CLEAN, "more/B.txt": CLEAN} | dict.fromkeys(STRAYS, "\0")
    assert_same(read_prices(write(tmp_path / "folder", contents)), panel(tickers="AB"))
    assert_same(read_prices(write_zip(tmp_path / "all.zip", contents)), panel(tickers="AB"))
    write_zip(tmp_path / "folder" / "C.zip", {"C.csv": CLEAN})
    assert_same(read_prices(tmp_path / "folder"), panel(tickers="ABC"))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "zip", "h5", "json"])
def test_an_unreadable_file_is_never_skipped(tmp_path, suffix):
    with pytest.raises(ValueError, match=f"B.{suffix}: "):
        read_prices(write(tmp_path, {"A.csv": CLEAN, f"B.{suffix}": b"\x89\0\xff"}))


def test_nothing_to_read(tmp_path):
    with pytest.raises(ValueError, match="holds no price files"):
        read_prices(tmp_path)
    with pytest.raises(FileNotFoundError, match="absent"):
        read_prices(tmp_path / "absent")


def test_a_zip_is_never_unpacked_to_disk(tmp_path, home):
    (tmp_path / "in").mkdir()
    path = write_zip(tmp_path / "in" / "a.zip", {"../A.csv": CLEAN, f"{tmp_path}/B.csv": CLEAN})
    assert_same(read_prices(path), panel(tickers="AB"))
    assert not [*tmp_path.rglob("*.csv"), *home.rglob("*.csv")]


def test_the_size_limit_counts_unpacked_bytes(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    PLAIN.sample(300, replace=True, random_state=0).to_parquet(tmp_path / "A.parquet")
    for path in (
        write_zip(tmp_path / "A.zip", {"A.csv": CLEAN + "\n" * 10_000}),
        write_xlsx(tmp_path / "A.xlsx", {"A": [["x" * 10_000]]}),
        tmp_path / "A.parquet",
    ):
        assert path.stat().st_size < 10_000
        with pytest.raises(ValueError, match=f"{path.name}: .* over the limit of 10,000"):
            read_prices(path)
