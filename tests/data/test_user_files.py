"""Made-up files in layouts that people really have, each with its right result."""

import pandas as pd
import pytest
from places import PROJECT

from helpers import load_market

FILES = PROJECT / "tests" / "data" / "user_files"

# Each stock's count of bars, first close and last close.
READ = {
    "adjusted-ignored": {"QRX": (30, 47.50, 43.08)},
    "close-only/QRX.xlsx": {"QRX": (30, 49.65, 49.47)},
    "close-only/stock_prices.csv": {
        "QRX": (30, 50.58, 51.34),
        "TZO": (30, 90.04, 87.73),
        "VLM": (30, 20.03, 19.24),
    },
    "containers/QRX.csv.gz": {"QRX": (30, 49.12, 45.21)},
    "containers/ZZC_USDT-1d.feather": {"ZZC_USDT": (30, 49.52, 55.04)},
    "header-only": {"QRX": (30, 50.21, 48.75)},
    "india/01-03-2021-TO-09-04-2021QRXALLN.csv": {"QRX": (30, 295.19, 274.93)},
    "metadata-beside-prices/set": {"QRX": (30, 50.30, 52.28)},
    "other-languages/0001.csv": {"0001": (30, 3041.13, 3324.35)},
    "other-languages/699991.csv": {"699991": (30, 49.97, 50.46)},
    "other-languages/qrx_us_d.csv": {"QRX": (30, 49.15, 51.49)},
    "pence-and-pounds": {"QRX.L": (30, 599.25, 524.75)},
    "quantmod": {"QRX": (30, 47.6995, 49.30)},
    "raw-splits": {"QRX": (30, 50.21, 48.75), "VLM": (30, 50.21, 48.75)},
    "renamed-company": {"QRX HOLDINGS": (30, 50.21, 48.75)},
    "stooq-empty-files/daily": {"QRX": (15, 49.03, 46.80), "VLM": (15, 20.25, 19.63)},
    "terminals": {"QRX": (30, 51.14, 48.89)},
    "ticker-column-unknown": {"699994.SH": (15, 48.69, 51.01), "699995.SH": (15, 20.61, 21.04)},
    "unix-time": {"QRX": (30, 50.45, 53.22)},
    "utc-midnight": {"KLB.DE": (30, 50.24, 44.15)},
    "volume-already-adjusted": {"QRX": (30, 49.59, 45.29)},
    "volume-names": {"ZZC/USDT": (30, 49.57, 52.52)},
    "weekly-among-daily": {"QRX": (130, 50.21, 44.80)},
    "wrds/crsp_daily.csv": {"QRX": (15, 49.19, 48.13), "VLM": (15, 20.08, 19.91)},
    "zero-volume-filler": {"QRX": (20, 51.37, 49.13)},
}
REFUSED = {
    "containers/VLM.xls": "not a workbook",
    "half-converted-dates": "2021-01-03 in row 2 should be 2021-03-01",
    "high-below-low": "the high is below the low",
    "no-header": "no header row",
    "no-ticker-in-name": "Rename it after the ticker",
    "other-languages/699992.csv": "isn't UTF-8",
    "unclosed-quote": "row 11 opens a quote",
    "wrds/compustat_monthly.csv": "monthly bars",
}
REPORTED = {
    "adjusted-ignored": "adj_close from 'adjusted'",
    "close-only/stock_prices.csv": "There is no volume",
    "header-only": "Passed over VLM.csv",
    "metadata-beside-prices/set": "Passed over stock_metadata.csv",
    "pence-and-pounds": "corrected as a change of unit",
    "raw-splits": "QRX on 2021-03-22: +908% overnight; corrected as a split",
    "stooq-empty-files/daily": "tzo.us.txt: it is empty",
    "utc-midnight": "local midnights written in UTC: 30",
    "weekly-among-daily": "every bar set aside: VLM",
    "zero-volume-filler": "Bars set aside: 10 of 30",
}


@pytest.mark.parametrize("path", READ)
def test_the_right_closes_on_the_right_dates(path):
    close = load_market(FILES / path).prices["close"]
    found = close.groupby("ticker").agg(["count", "first", "last"]).round(4)
    assert {ticker: tuple(row) for ticker, row in found.iterrows()} == READ[path]
    assert close.index[0][0] == pd.Timestamp("2021-03-01")
    assert close.unstack().pct_change().abs().max(axis=None) < 0.1


@pytest.mark.parametrize("path", REFUSED)
def test_a_refusal_names_the_true_cause(path):
    with pytest.raises(ValueError, match=REFUSED[path]):
        load_market(FILES / path)


@pytest.mark.parametrize("path", REPORTED)
def test_the_report_says_what_was_done_from_the_cache_too(path, capsys):
    for _ in range(2):
        load_market(FILES / path)
        assert REPORTED[path] in capsys.readouterr().out


def test_volumes():
    for path, first in {"volume-already-adjusted": 410_938, "volume-names": 751_789}.items():
        assert load_market(FILES / path).prices["volume"].iloc[0] == pytest.approx(first)


def test_one_day_of_a_whole_exchange():
    close = load_market(FILES / "india/sec_bhavdata_full.csv").prices["close"].loc["2021-03-15"]
    assert (len(close), close.iloc[0], close.iloc[-1]) == (30, 99.52, 115.27)


def test_a_coin_puts_no_weekend_on_the_calendar():
    close = load_market(FILES / "weekend-rows").prices["close"].unstack()
    assert close.shape == (7, 4) and close.notna().all(axis=None)
