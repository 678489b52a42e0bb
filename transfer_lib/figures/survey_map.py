"""Where each section of the survey acts on an attack."""

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import FancyArrowPatch, FancyBboxPatch

from transfer_lib.figures.style import drawn, section_colour

_LOOP = {
    "3.1": ("Inputs", "What does the\nsurrogate see?"),
    "3.4": ("Components", "Which layers, paths\nand models count?"),
    "3.3": ("Losses", "What should\ngo up?"),
    "3.2": ("Optimisers", "How do gradients\nbecome a step?"),
}
_WIDTH, _HEIGHT, _PITCH = 1.9, 1.0, 2.3


@drawn
def survey_map() -> Figure:
    figure = Figure((10, 4.6))
    axes = figure.subplots()
    axes.set(xlim=(-0.3, 11.7), ylim=(-0.3, 5.1))
    axes.set_axis_off()

    axes.text(0, 4.8, "Section 3: improve each image by a loop through a surrogate", weight="bold")
    for place, (section, (title, question)) in enumerate(_LOOP.items()):
        x = place * _PITCH
        _box(axes, x, 3, f"{section} {title}", question, section_colour(section))
        _arrow(axes, (x + _WIDTH, 3.5), (x + _PITCH + 0.4 * (place == 3), 3.5))
    _arrow(axes, (3 * _PITCH + _WIDTH / 2, 4), (_WIDTH / 2, 4), "bar,fraction=0.05")
    axes.text(4.4, 4.42, "repeat, staying within eps", ha="center", size=9)

    axes.text(0, 2.45, "Section 4: or train a generator once, and run it once", weight="bold")
    _box(axes, 0, 1.25, "4.1 Generators", "What should\nit learn?", section_colour("4.1"))
    _box(
        axes,
        _PITCH,
        1.25,
        "4.2 Conditioning",
        "Can one serve\nmany targets?",
        section_colour("4.2"),
    )
    _arrow(axes, (_WIDTH, 1.75), (_PITCH, 1.75))
    _arrow(axes, (_PITCH + _WIDTH, 1.75), (10.55, 3), "angle,angleA=0,angleB=90")
    _box(axes, 9.6, 3, "2 The victim", "Was it fooled, and\nhow do we count?", "#555555")

    axes.text(0, 0.55, "Section 5", weight="bold")
    axes.text(1.2, 0.55, "The same ideas for detection, segmentation, retrieval, video and text.")
    axes.text(0, 0.1, "Section 6", weight="bold")
    axes.text(1.2, 0.1, "Open problems.")
    return figure


def _box(axes: Axes, x: float, y: float, title: str, question: str, colour: str) -> None:
    box = FancyBboxPatch((x, y), _WIDTH, _HEIGHT, "round,pad=0,rounding_size=0.08", linewidth=2)
    box.set(edgecolor=colour, facecolor=(colour, 0.12))
    axes.add_patch(box)
    axes.text(x + _WIDTH / 2, y + 0.72, title, ha="center", weight="bold", size=8.5)
    axes.text(x + _WIDTH / 2, y + 0.35, question, ha="center", va="center", size=9)


def _arrow(
    axes: Axes, start: tuple[float, float], end: tuple[float, float], path: str = "arc3"
) -> None:
    axes.add_patch(
        FancyArrowPatch(
            start, end, arrowstyle="-|>", connectionstyle=path, mutation_scale=13, color="#333333"
        )
    )
