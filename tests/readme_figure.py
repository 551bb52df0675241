"""Copy notebook 09's saved headline figure to the README's: python tests/readme_figure.py"""

import base64

from notebook_cells import NOTEBOOKS, read_notebook

FIGURE = NOTEBOOKS / "leak_chart.png"


def headline_figure():
    (cell,) = (c for c in read_notebook("09").cells if "headline" in c.metadata.get("tags", []))
    return base64.b64decode(cell.outputs[0].data["image/png"])


if __name__ == "__main__":
    FIGURE.write_bytes(headline_figure())
