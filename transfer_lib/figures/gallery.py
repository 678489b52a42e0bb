"""Photos beside their adversarial twins."""

from collections.abc import Callable, Mapping

from matplotlib.figure import Figure
from torch import Tensor

from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.data.imageset import ImageSet
from transfer_lib.figures.style import drawn, short_name
from transfer_lib.models.loading import Model, load_model
from transfer_lib.models.prediction import predict


@drawn
def gallery(
    data: ImageSet,
    adversarial: Tensor,
    models: Mapping[str, Model],
    class_name: Callable[[int], str] = imagenet_name,
) -> Figure:
    """A column per photo: clean, perturbation and adversarial, with each model's answers.

    A wrong answer is red.
    """
    delta = adversarial.cpu() - data.images
    gain = 0.5 / max(float(delta.abs().max()), 1 / 255)
    figure = Figure((1.4 + 2.1 * len(data), 6.3 + 0.4 * len(models)))
    grid = figure.subplots(3, len(data), squeeze=False)
    rows = {
        "clean": data.images,
        f"perturbation, magnified {gain:.0f}x": (0.5 + gain * delta).clamp(0, 1),
        "adversarial": adversarial.cpu(),
    }
    for panels, (title, images) in zip(grid, rows.items(), strict=True):
        panels[0].set_title(title, loc="left")
        for axes, image in zip(panels, images, strict=True):
            axes.imshow(image.permute(1, 2, 0))
            axes.set_axis_off()

    for line, (role, source) in enumerate(models.items()):
        model, height = load_model(source), -0.09 * (line + 1)
        clean, attacked = (predict(model, each).softmax(1) for each in (data, adversarial))
        truth = clean.argmax(1) if data.labels is None else data.labels
        for panels, beliefs in ((grid[0], clean), (grid[2], attacked)):
            who = f"{role}: {short_name(model.name)}"
            panels[0].text(-0.04, height, who, ha="right", size=9, transform=panels[0].transAxes)
            for axes, belief, label in zip(panels, beliefs, truth, strict=True):
                answer = int(belief.argmax())
                axes.text(
                    0, height, f"{class_name(answer)[:22]} {belief.max():.0%}", size=9,
                    color="black" if answer == label else "#C00000", transform=axes.transAxes,
                )  # fmt: skip
    return figure
