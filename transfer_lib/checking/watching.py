"""Ways to watch what an attack does while it runs."""

import random
import weakref
from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.engine.loop import climb
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request, prepare_surrogate
from transfer_lib.models.loading import load_model

# From the docstring of torch.use_deterministic_algorithms: on CUDA these raise under that flag.
NOT_DETERMINISTIC = {
    "_adaptive_avg_pool2d_backward", "adaptive_max_pool2d_backward", "grid_sampler_2d_backward",
    "upsample_bicubic2d_backward", "upsample_bilinear2d_backward", "upsample_linear1d_backward",
    "_upsample_bicubic2d_aa_backward", "_upsample_bilinear2d_aa_backward", "nll_loss2d_forward",
    "reflection_pad1d_backward", "reflection_pad2d_backward", "avg_pool3d_backward", "histc",
    "bincount", "put_", "median", "kthvalue", "max_unpool2d",
}  # fmt: skip


def _tensors_in(*trees: object) -> list[Tensor]:
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, Tensor)]


@cache
def _returns_an_input(operation: Any) -> bool:
    """Whether it is a view, or works in place."""
    return any(each.alias_info for each in operation._schema.returns)


class PeakMemory(TorchDispatchMode):
    """The most bytes that tensors made inside it held at one time."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.peak = self._held = 0
        self._seen: weakref.WeakSet[Any] = weakref.WeakSet()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        result = func(*args, **(kwargs or {}))
        if _returns_an_input(func):
            return result
        for tensor in [result] if isinstance(result, Tensor) else _tensors_in(result):
            if not tensor.is_mkldnn and (storage := tensor.untyped_storage()) not in self._seen:
                self._seen.add(storage)
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size: int) -> None:
        self._held += size
        self.peak = max(self.peak, self._held)


class Operations(TorchDispatchMode):
    """The names of the operations that ran, and of those that mixed devices."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self.names: set[str] = set()
        self.mixed: set[str] = set()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        name = func.overloadpacket.__name__
        self.names.add(name)
        if len({each.device for each in _tensors_in(args, kwargs) if each.ndim}) > 1:
            self.mixed.add(name)
        return func(*args, **(kwargs or {}))


def operations_on_meta(
    recipe: Recipe,
    models: Sequence[nn.Module],
    settings: dict[str, Any],
    norm: str = "linf",
    target: int | None = None,
) -> Operations:
    """Meta tensors have a device and no values, so reading one back to the host fails."""
    clean = torch.empty(2, 3, 40, 36, device="meta")
    own = {key: value for key, value in settings.items() if key in recipe.settings}
    fitted = Request(steps=settings.get("steps"), settings=own).fitted(recipe, len(models))
    classifiers = [load_model(model, size=32, mean=0.5, std=0.25) for model in models]
    batch = Batch(
        clean=clean,
        labels=torch.zeros(2, dtype=torch.long),
        target=None if target is None else torch.full((2,), target),
        constraint=constraint_for(norm, 0.1, clean),
        surrogates=[prepare_surrogate(fitted.recipe, m, clean[:1], "float32") for m in classifiers],
        steps=min(fitted.steps, 2),
        step_size=0.01,
        seed=0,
        keys=[b"a", b"b"],
        batch_size=4,
    )
    operations = Operations()
    with operations:
        adversarial, _ = climb(fitted.recipe, batch, lambda _: None)
    if not adversarial.is_meta:
        operations.mixed.add("the result")
    return operations


def state_of(models: Sequence[nn.Module]) -> dict[str, object]:
    """What an attack must leave as it found it."""
    modules = [module for model in models for module in model.modules()]
    return {
        "the model's layers, modes or hooks": [
            (type(each), each.training, len(each._forward_hooks), len(each._forward_pre_hooks))
            for each in modules
        ],
        "the model's gradients": [
            (each.requires_grad, each.grad is None) for m in models for each in m.parameters()
        ],
        "the model's weights": [
            value.numpy().tobytes() for model in models for value in model.state_dict().values()
        ],
        "torch's global generator": torch.get_rng_state().tolist(),
        "Python's global generator": random.getstate(),
        "NumPy's global generator": repr(np.random.get_state()),
        "torch's modes": (torch.is_grad_enabled(), torch.are_deterministic_algorithms_enabled()),
    }
