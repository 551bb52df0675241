"""Time the two large loads on generated files: python tests/benchmarks/reading.py

Each load runs in a fresh process, and its time leaves out the imports. The files take about
3 GB in the temporary folder, and are deleted at the end. Nothing is downloaded.
"""

import hashlib
import json
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

LOAD = """
import contextlib, io, json, pathlib, sys, time
from helpers import load_market
from helpers.data import wiki
wiki.PRICES_URL = wiki.SECTORS_URL = "unreachable"
wiki.PRICES_SHA256, wiki.SECTORS_SHA256 = sys.argv[2:]
wall, cpu = time.perf_counter(), time.process_time()
with contextlib.redirect_stdout(io.StringIO()):
    rows = len(load_market(sys.argv[1]).prices)
wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
status = pathlib.Path("/proc/self/status")  # Peak memory is known on Linux only.
peak = status.read_text().split("VmHWM:")[1].split()[0] if status.exists() else "nan"
print(json.dumps([rows, wall, cpu, float(peak) * 1024 / 1e9]))
"""
SECTORS = b"ticker,sector\nT0000,Energy\n"
rng = np.random.default_rng(0)


def random_bars(n, digits):
    close = rng.lognormal(3, 0.7) * np.exp(rng.normal(0, 0.015, n).cumsum())
    scales = {"open": rng.uniform(0.99, 1.01, n), "high": 1.02, "low": 0.98, "close": 1}
    return {name: (close * scale).round(digits) for name, scale in scales.items()}


def as_csv(columns, header):
    names = (",".join(columns) + "\n").encode() if header else b""
    options = pa.csv.WriteOptions(include_header=False, quoting_style="none")
    pa.csv.write_csv(pa.table(columns), sink := pa.BufferOutputStream(), options)
    return names + sink.getvalue().to_pybytes()


def write_folder(folder):
    """2,000 files of ten years, in Yahoo's layout."""
    folder.mkdir()
    dates = pd.bdate_range("2010-01-01", periods=2520).to_numpy("M8[D]")
    for i in range(2000):
        bars = {"date": dates} | random_bars(len(dates), 6)
        bars["adj close"] = (0.9 * bars["close"]).round(6)
        bars["volume"] = rng.integers(10**4, 10**7, len(dates))
        (folder / f"T{i:04}.csv").write_bytes(as_csv(bars, header=True))
    return sum(file.stat().st_size for file in folder.iterdir())


def write_wiki(home):
    """3,199 tickers and 15.4 million rows, in WIKI's layout, where a download would leave them."""
    (home / "downloads").mkdir(parents=True)
    (home / "wiki").mkdir()
    (home / "wiki" / "sectors.csv").write_bytes(SECTORS)
    dates = pd.bdate_range(end="2018-03-27", periods=4811).to_numpy("M8[D]")
    n, digest, size = len(dates), hashlib.sha256(), 0
    path = home / "downloads" / "WIKI_PRICES.zip"
    with (
        zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("WIKI_PRICES.csv", "w") as member,
    ):
        for i in range(3199):
            raw, volume, factor = random_bars(n, 2), rng.integers(10**4, 10**7, n), rng.random()
            bars = {"ticker": pa.repeat(f"T{i:04}", n), "date": dates} | raw
            bars |= {"volume": volume, "ex-dividend": np.zeros(n), "split_ratio": np.ones(n)}
            bars |= {f"adj_{name}": (raw[name] * factor).round(11) for name in raw}
            data = as_csv(bars | {"adj_volume": volume}, header=i == 0)
            digest.update(data)
            size += member.write(data)
    return size, digest.hexdigest()


def pandas_loop(folder):
    """The plain way to the same frame: read, adjust and sort, with no checks and no cleaning."""
    start, frames = time.perf_counter(), {}
    for file in sorted(folder.iterdir()):
        frames[file.stem] = pd.read_csv(file, index_col="date", parse_dates=True)
    prices = pd.concat(frames, names=["ticker"]).swaplevel().sort_index()
    factor = prices.pop("adj close") / prices["close"]
    prices.mul(factor, axis=0).assign(volume=prices["volume"] / factor)
    print(f"The same files by a pandas.read_csv loop: {time.perf_counter() - start:.2f} s")


def measure(label, source, home, prices_hash=""):
    hashes = [prices_hash, hashlib.sha256(SECTORS).hexdigest()]
    for run in ("first load", "later load"):
        output = subprocess.check_output(
            [sys.executable, "-c", LOAD, str(source), *hashes],
            env=os.environ | {"LINEAR_RETURNS_HOME": str(home)},
        )
        rows, wall, cpu, peak = json.loads(output)
        print(f"{label}, {run}: {rows:,} bars, {wall:.2f} s ({cpu:.2f} s CPU), {peak:.2f} GB peak")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        folder, home = Path(scratch) / "prices", Path(scratch) / "home"
        measure(f"2,000 files, {write_folder(folder) / 1e9:.2f} GB", folder, home)
        pandas_loop(folder)
        size, prices_hash = write_wiki(home)
        measure(f"WIKI layout, {size / 1e9:.2f} GB", "wiki", home, prices_hash)
