"""The look of the course, and the figures that several notebooks draw."""

import io
from collections.abc import Callable

import ipywidgets as widgets
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from matplotlib.axes import Axes

# Okabe and Ito's palette, which stays distinct under the common kinds of colour blindness.
BLUE, ORANGE, GREEN, RED = "#0072B2", "#E69F00", "#009E73", "#D55E00"
PURPLE, SKY, GREY, BLACK = "#CC79A7", "#56B4E9", "#7F7F7F", "#222222"
PALETTE = [BLUE, ORANGE, GREEN, RED, PURPLE, SKY, GREY, BLACK]
MODEL_COLORS = {
    "OLS": BLUE,
    "Ridge": ORANGE,
    "Lasso": GREEN,
    "Elastic net": SKY,
    "Logistic": PURPLE,
}


def use_style() -> None:
    """Give every later figure the course's size, palette and type."""
    plt.rcParams.update(
        {
            "figure.figsize": (8, 3.6),
            "figure.dpi": 90,
            "figure.constrained_layout.use": True,
            "figure.titlesize": 12,
            "figure.titleweight": "bold",
            "axes.prop_cycle": plt.cycler(color=PALETTE),
            "axes.spines.top": False,
            "axes.spines.right": False,
            "axes.titlesize": 11,
            "axes.titlelocation": "left",
            "axes.grid": True,
            "axes.axisbelow": True,
            "grid.color": "#E8E8E8",
            "legend.frameon": False,
            "date.converter": "concise",
        }
    )


def plot_estimates(table: pd.DataFrame, ax: Axes | None = None, value: str = "mean") -> Axes:
    """Draw each row as a dot at `value` and a line from `low` to `high`, first row on top.

    A row named after a model takes that model's colour.
    """
    if ax is None:
        _, ax = plt.subplots(figsize=(8, 1.2 + 0.32 * len(table)))
    rows = np.arange(len(table))
    colors = [MODEL_COLORS.get(name, BLACK) for name in table.index]
    ax.axvline(0, color=GREY, linewidth=1)
    ax.hlines(rows, table["low"], table["high"], colors=colors, linewidth=2)
    ax.scatter(table[value], rows, c=colors, zorder=3)
    ax.set_yticks(rows, [str(name) for name in table.index], parse_math=False)
    ax.set_ylim(len(table) - 0.5, -0.5)
    return ax


def plot_by_penalty(table: pd.DataFrame, model: str, ax: Axes | None = None) -> Axes:
    """Draw `mean`, in a band from `low` to `high`, against the penalties in the index."""
    if ax is None:
        _, ax = plt.subplots()
    color, penalties = MODEL_COLORS[model], table.index.to_numpy(float)
    ax.fill_between(
        penalties, table["low"], table["high"], color=color, alpha=0.2, lw=0, label="95% interval"
    )
    ax.plot(penalties, table["mean"], "o-", color=color, markersize=4, label=model)
    ax.set_xscale("log")
    return ax


def plot_ic_distribution(ic: pd.Series, model: str, ax: Axes | None = None) -> Axes:
    """Draw the histogram of one model's daily IC, with zero and the mean marked."""
    if ax is None:
        _, ax = plt.subplots()
    ax.hist(ic.dropna(), bins=np.linspace(-1, 1, 51).tolist(), color=MODEL_COLORS[model], alpha=0.7)
    ax.axvline(0, color=GREY, linewidth=1)
    ax.axvline(ic.mean(), color=BLACK, linestyle="--", label=f"mean {ic.mean():.3f}")
    ax.set(xlabel="Daily IC (rank correlation)", ylabel="Dates")
    ax.legend()
    return ax


def live_figure(draw: Callable[..., object], **controls: widgets.ValueWidget) -> widgets.VBox:
    """Show `controls` above the figure that `draw` makes from their values, and keep it current.

    `draw` leaves its figure open, with no `plt.show()`. This stands in for `interact`, whose
    output widget now and then hangs a notebook that is run by nbmake or nbconvert.
    """
    picture = widgets.Image(format="png")

    def redraw(_change: object = None) -> None:
        draw(**{name: control.value for name, control in controls.items()})
        plt.gcf().savefig(png := io.BytesIO(), format="png")
        plt.close()
        picture.value = png.getvalue()

    for name, control in controls.items():
        control.description = control.description or name
        control.observe(redraw, "value")
    redraw()
    picture.layout.align_self = "flex-start"
    return widgets.VBox([*controls.values(), picture])
