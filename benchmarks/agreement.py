"""The share of 8-bit values on which we agree with torchattacks after two steps."""

import copy

import pandas as pd
import torch
from torch import Tensor

import transfer_lib as tl
from benchmarks.peers import WORK
from benchmarks.report import report
from transfer_lib.core.pixels import to_levels

METHODS = ("fgsm", "ifgsm", "mi", "ni")


def agreement(name: str, model: tl.Classifier, data: tl.ImageSet, precision: str) -> float:
    options = WORK[name].options(2, precision=precision, device="cpu")
    return _share(tl.attack(name, model, data, **options), _peer(name, model, data))


def _peer(name: str, model: tl.Classifier, data: tl.ImageSet) -> Tensor:
    assert data.labels is not None
    return WORK[name].peer("torchattacks", model, 2)(data.images, data.labels)


def _share(one: Tensor, other: Tensor) -> float:
    return float((to_levels(one) == to_levels(other)).float().mean())


def main() -> None:
    data, rows = tl.quick_photos(), []
    for model in map(tl.load_model, ("resnet18.a1_in1k", "resnet50.tv_in1k")):
        # The same weights in another memory layout: only the order of the additions differs.
        relaid = copy.deepcopy(model)
        torch.nn.utils.convert_conv2d_weight_memory_format(relaid, torch.channels_last)
        for name in METHODS:
            row = {each: agreement(name, model, data, each) for each in ("reference", "float32")}
            itself = _share(_peer(name, model, data), _peer(name, relaid, data))
            rows.append({"model": model.name, "method": name} | row | {"peer_relaid": itself})
    report("agreement", pd.DataFrame(rows), "cpu")


if __name__ == "__main__":
    main()
