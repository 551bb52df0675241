"""From a user's files to bars. `prices` runs these steps:

files -> tables (first rows, then blocks) -> layout (which column is what, by `names`)
      -> parts (one table's `numbers`, `dates` and `tickers`) -> joining (one frame)
"""
