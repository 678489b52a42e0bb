"""What the models of every task share: they run on the tuned path, and load alike."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.progress import progress
from transfer_lib.core.resampling import resize
from transfer_lib.core.runtime import choose_batch_size, isolated
from transfer_lib.modalities.forms import Form
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.hubs import Loaded
from transfer_lib.models.tuning import Tuned, tune


class TaskModel(Classifier):
    """`preprocess` takes the engine's four axes, and `logits` gives one tensor, inputs first."""

    kind: ClassVar[str]


class Proportional(TaskModel):
    """With `keeps_ratio`, `size` is the shorter side, and the longer is at most 5/3 of that."""

    def __init__(self, network: nn.Module, keeps_ratio: bool = False, **facts: Any) -> None:
        super().__init__(network, **facts)
        self.keeps_ratio = keeps_ratio

    def preprocess(self, images: Tensor) -> Tensor:
        if self.size is None or not self.keeps_ratio:
            return super().preprocess(images)
        height, width = images.shape[2:]
        scale = self.size[0] * min(1 / min(height, width), 5 / 3 / max(height, width))
        sides = (max(round(height * scale), 1), max(round(width * scale), 1))
        return (resize(images, sides, self.interpolation) - self.mean) / self.std


def open_model[M: nn.Module](
    kind: type[M], source: Any, read: Callable[[str], Loaded], **given: Any
) -> M:
    """From a loaded model, a module, or a name or folder that `read` knows."""
    wanted = getattr(kind, "kind", "")
    if isinstance(source, kind):
        require(not given, "This model is loaded already. Pass its .network to wrap it anew.")
        return source
    if isinstance(source, Classifier):
        found = getattr(source, "kind", "an image classifier")
        raise InputError(f"{source.name} is {found}, and this needs {wanted}.")
    if isinstance(source, nn.Module):
        return kind(source, **({"name": type(source).__name__} | given))
    require(isinstance(source, str | Path), f"Name {wanted}, or pass a module, not {source!r:.60}.")
    try:
        with isolated(torch.device("cpu")):
            network, facts = read(str(Path(source).expanduser()))
    except Exception as error:
        raise InputError(f"Cannot load {str(source)!r} as {wanted}: {error}") from error
    return kind(network.eval(), **({"name": str(source), "from_hub": True} | facts | given))


class Witness:
    """A victim in float32, asked about several sets of inputs."""

    def __init__(self, model: Classifier, form: Form, device: torch.device) -> None:
        self._model, self._form, self._device = model, form, device
        self._tuned: Tuned | None = None

    @property
    def model(self) -> Classifier:
        """The copy that gave the outputs."""
        return self._tuned.model if self._tuned else self._model

    def __call__(self, inputs: Sequence[Any]) -> Iterator[Tensor]:
        """The output for each input. Call this under `isolated`."""
        model, sample = self._model, next(self._form.batches(inputs, 1))[1].to(self._device)
        tuned = self._tuned = self._tuned or tune(model, sample, "float32")
        most = choose_batch_size(None, self._device, model.pixels(sample))
        with progress(model.name, len(inputs), "input") as bar:
            for rows, batch in self._form.batches(inputs, most):
                with torch.no_grad():
                    outputs = tuned(batch.to(self._device))
                require(not outputs.isnan().any(), f"{model.name} returns NaN. Check its weights.")
                bar.update(len(rows))
                yield from outputs
