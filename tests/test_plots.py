import ipywidgets as widgets
import matplotlib.pyplot as plt

from helpers.plots import live_figure


def test_a_live_figure_follows_its_control_and_leaves_no_figure_open():
    plt.close("all")
    slider = widgets.IntSlider(1)
    picture = live_figure(lambda top: plt.plot([0, top]), top=slider).children[-1]
    first = bytes(picture.value)
    slider.value = 50
    assert first.startswith(b"\x89PNG") and bytes(picture.value) != first
    slider.value = 1
    assert bytes(picture.value) == first
    assert not plt.get_fignums()
