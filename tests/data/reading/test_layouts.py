"""Wide and long tables, with all fields or few, as files and as DataFrames."""

import bz2
import gzip

import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from vendor_files import BAR, CLEAN, DAY, HEADER, PLAIN, panel, text, write

from helpers import choose_market, load_market, read_prices, simulate_market
from helpers.data.reading import files

# These tickers are also names of columns.
RENAMED = {"SIM_001": "LOW", "SIM_002": "OPEN", "SIM_003": "DAY", "SIM_004": "NA"}
RENAMED |= {"SIM_005": "PRC"}
PRICES = simulate_market(12, 40).prices.rename(RENAMED).sort_index()
CLOSES, TRADED = PRICES[["close"]], PRICES[["close", "volume"]]
WIDE = PRICES["close"].unstack()


def joined(pattern):
    wide = TRADED.unstack()
    return wide.set_axis([pattern.format(f.title(), t) for f, t in wide.columns], axis=1)


TABLES = {
    "long": (PRICES.reset_index(), PRICES),
    "indexed": (PRICES, PRICES),
    "indexed, ticker first": (PRICES.swaplevel(), PRICES),
    "unnamed index": (PRICES.rename_axis([None, None]), PRICES),
    "long closes": (CLOSES.reset_index().rename(columns={"close": "Price"}), CLOSES),
    "long adjusted closes": (CLOSES.rename(columns={"close": "Adj Close"}), CLOSES),
    "long closes and volume": (TRADED, TRADED),
    "an empty volume column": (CLOSES.assign(volume=float("nan")), CLOSES),
    "opens of zero": (CLOSES.assign(open=0), CLOSES),
    "wide": (WIDE, CLOSES),
    "wide, dates in a column": (WIDE.reset_index(), CLOSES),
    "wide, dates last": (WIDE.reset_index().iloc[:, ::-1], CLOSES),
    "wide, with a count and remarks": (WIDE.assign(No=range(40), Remarks="checked"), CLOSES),
    "wide, unnamed dates": (WIDE.rename_axis(None), CLOSES),
    "wide, dates as numbers": (
        WIDE.set_axis(WIDE.index.strftime("%Y%m%d").astype(int).rename(None)),
        CLOSES,
    ),
    "wide, periods": (WIDE.to_period("D"), CLOSES),
    "wide, lower case": (WIDE.rename(columns=str.lower), CLOSES),
    "two levels": (PRICES.unstack(), PRICES),
    "two levels, ticker first": (TRADED.unstack().swaplevel(axis=1).sort_index(axis=1), TRADED),
    "two levels, unnamed": (TRADED.unstack().rename_axis(columns=[None, None]), TRADED),
    "two levels, closes": (CLOSES.unstack(), CLOSES),
    "ticker.field": (joined("{1}.{0}"), TRADED),
    "field_ticker": (joined("{0}_{1}"), TRADED),
}


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("form", ["frame", "csv", "parquet", "feather", "chosen"])
def test_a_table_reads_alike_in_every_form(name, form, tmp_path):
    table, expected = TABLES[name]
    before, source = table.copy(), table
    if form == "chosen":
        choose_market(table)
        source = None
    elif form != "frame":
        source = tmp_path / f"stock_prices.{form}"
        getattr(table, f"to_{form}")(source)
    prices = load_market(source).prices
    assert_frame_equal(prices, expected)
    prices.iloc[0] = 0  # It is the caller's to change, and shares nothing with the source.
    assert_frame_equal(table, before)


def test_a_wide_file_for_each_field(tmp_path):
    WIDE.to_csv(tmp_path / "prices.csv")
    PRICES["volume"].unstack().to_csv(tmp_path / "my_volumes.csv")
    assert_frame_equal(read_prices(tmp_path), TRADED)
    with pytest.raises(ValueError, match="volume for each stock, but no closes"):
        read_prices(tmp_path / "my_volumes.csv")


def test_a_wide_file_with_decimal_commas_and_one_bad_cell(tmp_path):
    saved = WIDE.to_csv(sep=";", decimal=",")
    assert_frame_equal(read_prices(write(tmp_path, {"all.csv": saved})), CLOSES)
    with pytest.raises(ValueError, match="all.csv: DAY: row 42 has 'x' for close"):
        read_prices(write(tmp_path, {"all.csv": saved + "2018-03-01;x" + ";1" * 11}))


def test_returns_are_not_taken_for_prices():
    with pytest.raises(ValueError, match="aren't prices"):
        read_prices(WIDE.pct_change())


def test_a_transposed_table_is_named_as_such():
    with pytest.raises(ValueError, match="dates run across"):
        read_prices(WIDE.T)


FINNISH = CLEAN.replace(HEADER, "Date,AVAUS,YLIN,ALIN,LOPPU,VAIHTO")
MAPPING = {"avaus": "open", "YLIN": "high", "ALIN": "low", "LOPPU": "Close", "VAIHTO": "volume"}


def test_unknown_names_are_shown_with_the_mapping_to_complete(tmp_path):
    folder = write(tmp_path, {"ACME.csv": FINNISH, "B.csv": CLEAN})
    with pytest.raises(ValueError, match="ACME.csv: .*'YLIN'.*columns=.*'<your close>': 'close'"):
        load_market(folder)
    assert_frame_equal(choose_market(folder, MAPPING).prices, panel(tickers=["ACME", "B"]))
    assert_frame_equal(load_market().prices, panel(tickers=["ACME", "B"]))
    with pytest.raises(ValueError, match="no close column"):
        load_market(folder)  # What was cached with the mapping doesn't stand in.


@pytest.mark.parametrize(
    ("columns", "cause"),
    [({"close": "Kurs"}, "Your name comes first"), ({"Kurs": "close"}, "no such column")],
)
def test_a_wrong_mapping_is_refused(columns, cause):
    with pytest.raises(ValueError, match=cause):
        read_prices(PRICES, columns)


def test_an_unknown_ticker_column_is_asked_for():
    table = PRICES.reset_index().rename(columns={"ticker": "Kürzel"})
    with pytest.raises(ValueError, match="'Kürzel'.*'<your ticker>': 'ticker'"):
        read_prices(table)
    assert_frame_equal(read_prices(table, {"Kürzel": "ticker"}), PRICES)


OTHER_TABLES = {
    "dividends.csv": "Date,Dividends\n2021-03-02,0.5\n",
    "splits.csv": "date,ticker,split\n2021-03-02,A,2\n",
    "macro.csv": "Date,CPI,GDP\n2021-03-01,100,5\n2021-04-01,101,6\n",
    "factors.csv": "Date,Mkt-RF,SMB,HML\n20210301,1.5,-0.2,-0.1\n20210302,-1,0.3,-0.4\n",
    "firms.csv": "Symbol,Name,Last Sale,Volume\nA,Société A,$1.50,204\n".encode("cp1252"),
    "GONE.csv": HEADER + "\n2021-03-01,null,null,null,null,null\n",
    "LIMIT.csv": "<html>Exceeded the daily limit</html>",
}


@pytest.mark.parametrize("name", OTHER_TABLES)
def test_a_table_of_something_else_is_named_and_passed_over(tmp_path, name, capsys):
    prices = read_prices(write(tmp_path, {"ACME.csv": CLEAN, name: OTHER_TABLES[name]}))
    assert_frame_equal(prices, panel())
    assert f"Passed over {name}" in capsys.readouterr().out


def test_all_damaged_files_are_listed_at_once(tmp_path):
    damaged = {f"D{i:02}.csv": CLEAN + f"2021-03-22,1,1,1,x{i},1" for i in range(25)}
    damaged["no_close.csv"] = text("Date,Open,High,Low", DAY + ",{o},{h},{l}")
    damaged["no_header.csv"] = CLEAN.removeprefix(HEADER)
    with pytest.raises(ValueError) as refusal:
        read_prices(write(tmp_path, damaged | {"ACME.csv": CLEAN}))
    assert [line.split(":")[0] for line in str(refusal.value).splitlines()] == list(damaged)


@pytest.mark.parametrize("closed_on_row", [None, 9])
def test_rows_never_vanish_into_a_quote(tmp_path, closed_on_row):
    lines = text(f"{HEADER},Note", f"{DAY},{BAR},").splitlines()
    lines[4] += '"two\nlines"'
    assert_frame_equal(read_prices(write(tmp_path, {"ACME.csv": "\n".join(lines)})), panel())
    lines[4] = lines[4].replace('\nlines"', "")
    if closed_on_row:
        lines[closed_on_row] += '5"'
    with pytest.raises(ValueError, match="row 5 opens a quote"):
        read_prices(write(tmp_path, {"ACME.csv": "\n".join(lines)}))


@pytest.mark.parametrize("library", [gzip, bz2])
def test_compressed_files(tmp_path, monkeypatch, library):
    name = f"ACME.csv.{'gz' if library is gzip else 'bz2'}"
    packed = library.compress(CLEAN.encode() + b"\n" * 10_000)
    assert_frame_equal(read_prices(write(tmp_path / "whole", {name: packed})), panel())
    with pytest.raises(ValueError, match=f"^{name}: "):
        read_prices(write(tmp_path / "cut", {name: packed[:-20]}))
    monkeypatch.setattr(files, "MAX_BYTES", 10_000)
    with pytest.raises(ValueError, match="over the limit"):
        read_prices(write(tmp_path / "large", {name: packed}))


def test_only_an_indian_firms_shares_are_read():
    shares = PLAIN.assign(Symbol="ACME", Series="EQ")
    table = pd.concat([shares, shares.head(3).assign(Series="N1", close=1000.0)])
    assert_frame_equal(read_prices(table), panel())


def test_a_series_that_is_a_firms_only_one_is_kept():
    table = pd.concat([PLAIN.assign(Symbol=s, SctySrs=s) for s in ("A", "B", "ST")])
    assert_frame_equal(read_prices(table), panel(tickers=["A", "B", "ST"]))


def test_words_below_the_last_row_are_no_damage(tmp_path):
    write(tmp_path, {"ACME.csv": CLEAN + '"Downloaded from a vendor as of 01-02-2024"\n'})
    assert_frame_equal(read_prices(tmp_path), panel())


def test_a_wide_table_of_market_values_is_passed_over(tmp_path):
    WIDE.to_csv(tmp_path / "prices.csv")
    (1e6 * WIDE).to_csv(tmp_path / "market_caps.csv")
    assert_frame_equal(read_prices(tmp_path), CLOSES)


def test_a_new_name_joins_only_the_stock_that_it_continues():
    names = ["Acme Corp"] * 8 + ["Acme Holdings"] * 7
    index_change = ["Old Ltd"] * 8 + ["Entrant Ltd"] * 7
    table = pd.concat([PLAIN.assign(Name=names), PLAIN.assign(Name=index_change)])
    sizes = read_prices(table).groupby("ticker").size().to_dict()
    assert sizes == {"ACME HOLDINGS": 15, "ENTRANT LTD": 7, "OLD LTD": 8}
