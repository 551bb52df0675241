"""One made-up stock, written as each vendor would export it.

ACME splits 7 for 1 on the sixth day and pays a dividend worth 1% on the eleventh.
"""

import zipfile
from xml.sax.saxutils import escape

import numpy as np
import pandas as pd

# New York's clocks change within these dates.
DATES = pd.DatetimeIndex(pd.bdate_range("2021-03-01", periods=15), freq=None, name="date")
_close = 1200 + 10 * np.sin(np.arange(15)).round(1)
PLAIN = pd.DataFrame(
    {"open": _close - 1.5, "high": _close + 8.25, "low": _close - 7.75, "close": _close}, DATES
).assign(volume=24_820_000.0 + 70_000 * np.arange(15))


def scaled(bars, factor):
    return bars.mul(factor, axis=0).assign(volume=bars["volume"] / factor)


RAW = scaled(PLAIN, np.where(np.arange(15) < 5, 7, 1))
ADJUSTED = scaled(PLAIN, np.where(np.arange(15) < 10, 0.99, 1))
RATIO = np.where(np.arange(15) == 5, 7.0, 1.0)


def panel(bars=PLAIN, tickers=("ACME",)):
    frames = dict.fromkeys(tickers, bars)
    return pd.concat(frames, names=["ticker"]).swaplevel().sort_index()


def text(header, row, bars=PLAIN, newest_first=False):
    """Format `row` with d, o, h, l, c, v; `a` is the adjusted bar and `s` the split ratio."""
    rows = [
        row.format(
            **dict(zip("ohlcv", bars.iloc[i], strict=True)),
            i=i,
            d=day,
            ny=day.replace(hour=16).tz_localize("America/New_York"),
            m=bars["volume"].iloc[i] / 1e6,
            a=ADJUSTED.iloc[i],
            s=RATIO[i],
        )
        for i, day in enumerate(bars.index)
    ]
    return "\n".join([header, *(rows[::-1] if newest_first else rows), ""])


HEADER, BAR, DAY = "Date,Open,High,Low,Close,Volume", "{o},{h},{l},{c},{v}", "{d:%Y-%m-%d}"
CLEAN = text(HEADER, f"{DAY},{BAR}")
_WIKI = f"{DAY},{BAR},0.0,{{s}},{{a.open}},{{a.high}},{{a.low}},{{a.close}},{{v}}"

# File name: (contents, the bars that they mean).
LAYOUTS = {
    "yahoo/ACME.csv": (
        text("Date,Open,High,Low,Close,Adj Close,Volume", DAY + ",{o},{h},{l},{c},{a.close},{v}"),
        ADJUSTED,
    ),
    "alphavantage/daily_adjusted_ACME.csv": (
        text(
            "timestamp,open,high,low,close,adjusted_close,volume,dividend_amount,split_coefficient",
            DAY + ",{o},{h},{l},{c},{a.close},{v},0.0000,{s}",
            RAW,
            newest_first=True,
        ),
        ADJUSTED,
    ),
    "tiingo/export.csv": (
        text(
            ",symbol,date,close,high,low,open,volume,adjClose,adjHigh,adjLow,adjOpen,adjVolume,"
            "divCash,splitFactor",
            "{i},ACME,{d}+00:00,{c},{h},{l},{o},{v},{a.close},{a.high},{a.low},{a.open},{v},0,{s}",
            RAW,
        ),
        ADJUSTED,
    ),
    "wiki/ACME.csv": (
        text(
            f"{HEADER},Ex-Dividend,Split Ratio,Adj. Open,Adj. High,Adj. Low,Adj. Close,Adj. Volume",
            _WIKI,
            RAW,
        ),
        ADJUSTED,
    ),
    "wiki/WIKI_PRICES.csv": (
        text(
            f"ticker,{HEADER.lower()},ex-dividend,split_ratio,"
            "adj_open,adj_high,adj_low,adj_close,adj_volume",
            f"ACME,{_WIKI}",
            RAW,
        ),
        ADJUSTED,
    ),
    "nasdaq/ACME.csv": (
        text(
            "Date,Close,Volume,Open,High,Low",
            '{d:%m/%d/%Y},"${c:,.2f}","{v:,.0f}",${o},${h},${l}',
            newest_first=True,
        ),
        PLAIN,
    ),
    "nasdaq/HistoricalData_ACME.csv": (
        text("Date,Close/Last,Volume,Open,High,Low", "{d:%m/%d/%Y},${c},{v:.0f},${o},${h},${l}"),
        PLAIN,
    ),
    "google/NASDAQ_ACME_30Y.csv": (text(",Open,High,Low,Close,Volume", "{ny}," + BAR), PLAIN),
    "investing/Acme Stock Price History.csv": (
        text(
            '\ufeff"Date","Price","Open","High","Low","Vol.","Change %"',
            '"{d:%m/%d/%Y}","{c:,.2f}","{o:,.2f}","{h:,.2f}","{l:,.2f}","{m:.2f}M","-0.86%"',
        ),
        PLAIN,
    ),
    "yfinance/export.csv": (
        text(
            "Price,Close,High,Low,Open,Volume\nTicker,ACME,ACME,ACME,ACME,ACME\nDate,,,,,",
            DAY + ",{c},{h},{l},{o},{v}",
        ),
        PLAIN,
    ),
    "stooq/acme.us.txt": (
        text(
            "<TICKER>,<PER>,<DATE>,<TIME>,<OPEN>,<HIGH>,<LOW>,<CLOSE>,<VOL>,<OPENINT>",
            "ACME.US,D,{d:%Y%m%d},000000," + BAR + ",0",
        ),
        PLAIN,
    ),
    "stooq/acme_us_d.csv": (CLEAN, PLAIN),
    "kaggle/ACME_data.csv": (text(f"{HEADER.lower()},Name", f"{DAY},{BAR},ACME"), PLAIN),
}


def write(folder, files):
    """Write files by relative name, and return the folder."""
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
    return folder


def write_zip(target, files):
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, contents in files.items():
            archive.writestr(name, contents)
    return target


def write_xlsx(path, sheets):
    """The least that makes a workbook. A cell is text, a float, a boolean or a timestamp."""

    def cell(value):
        if isinstance(value, pd.Timestamp):
            return f'<c s="1"><v>{(value - pd.Timestamp("1899-12-30")).days}</v></c>'
        if isinstance(value, str):
            return f'<c t="inlineStr"><is><t>{escape(value)}</t></is></c>'
        return '<c t="b"><v>1</v></c>' if value is True else f"<c><v>{value}</v></c>"

    files, listed, links = {}, "", ""
    for i, (name, rows) in enumerate(sheets.items(), 1):
        data = "".join(f"<row>{''.join(map(cell, row))}</row>" for row in rows)
        files[f"xl/worksheets/s{i}.xml"] = f"<worksheet><sheetData>{data}</sheetData></worksheet>"
        listed += f'<sheet name="{name}" sheetId="{i}" r:id="r{i}"/>'
        links += f'<Relationship Id="r{i}" Type="{OFFICE}/worksheet" Target="worksheets/s{i}.xml"/>'
    root = f'<Relationship Id="r" Type="{OFFICE}/officeDocument" Target="xl/workbook.xml"/>'
    files |= {
        "_rels/.rels": f"<Relationships>{root}</Relationships>",
        "xl/workbook.xml": f'<workbook xmlns:r="{OFFICE}"><sheets>{listed}</sheets></workbook>',
        "xl/_rels/workbook.xml.rels": f"<Relationships>{links}</Relationships>",
        "xl/styles.xml": '<styleSheet><cellXfs><xf numFmtId="0"/><xf numFmtId="14"/></cellXfs>'
        "</styleSheet>",
    }
    return write_zip(path, files)


OFFICE = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"
