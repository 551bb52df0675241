"""Copy notebook 09's headline figure for the README: python tests/support/readme_figure.py"""

import base64

from notebook_cells import read_notebook
from places import NOTEBOOKS

FIGURE = NOTEBOOKS / "leak_chart.png"


def headline_figure():
    (cell,) = (c for c in read_notebook("09").cells if "headline" in c.metadata.get("tags", []))
    return base64.b64decode(cell.outputs[0].data["image/png"])


if __name__ == "__main__":
    FIGURE.write_bytes(headline_figure())
