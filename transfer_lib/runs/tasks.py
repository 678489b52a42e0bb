"""Small pieces of work that need no disk, so that any worker can do them."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor

from transfer_lib.core.errors import InputError
from transfer_lib.core.pixels import from_levels, to_levels
from transfer_lib.core.provenance import FORMAT_VERSION, Record, check_format
from transfer_lib.core.runtime import Device, choose_device, describe_device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request
from transfer_lib.evaluation.judge import distortion
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.prediction import Predictor
from transfer_lib.models.tuning import Tuned


class Piece(NamedTuple):
    """A task's result: a row for each image, and what made them."""

    values: Tensor
    record: Record

    def encoded(self) -> bytes:
        record = json.dumps({"format": FORMAT_VERSION} | self.record)
        return save({"values": self.values.contiguous()}, {"transfer-lib": record})

    @classmethod
    def read(cls, path: Path) -> "Piece":
        try:
            with safe_open(path, "pt") as file:
                record = check_format(json.loads(file.metadata()["transfer-lib"]), path)
                return cls(file.get_tensor("values"), record)
        except SafetensorError as error:
            raise InputError(f"{path} is damaged. Remove it, and run again.") from error


@dataclass(frozen=True)
class Shard:
    """Some images with their pixels at hand."""

    ids: tuple[str, ...]
    levels: Tensor
    labels: Tensor | None

    @classmethod
    def of(cls, data: ImageSet) -> "Shard":
        return cls(data.ids, to_levels(data.load(range(len(data)))), data.labels)

    def images(self) -> ImageSet:
        return ImageSet(self.ids, lambda rows: from_levels(self.levels[list(rows)]), self.labels)


class Worker:
    """Does tasks, and keeps the tuned copy of each victim between them."""

    def __init__(self) -> None:
        self._tuned: WeakKeyDictionary[Classifier, Tuned] = WeakKeyDictionary()

    def attack(
        self, shard: Shard, target: Tensor | None, how: tuple[Recipe, Request], *models: Classifier
    ) -> Piece:
        (recipe, request), levels = how, torch.empty_like(shard.levels)

        def write(rows: slice, images: Tensor) -> None:
            levels[rows] = to_levels(images)

        return Piece(levels, request.run(recipe, models, shard.images(), target, write))

    def answer(self, shard: Shard, device: Device, model: Classifier) -> Piece:
        ask = Predictor(model, device, self._tuned.get(model))
        logits = ask(shard.images())
        assert ask.tuned is not None
        self._tuned[model] = ask.tuned
        return Piece(logits, {"device": describe_device(choose_device(device))})

    def measure(self, attacked: Shard, clean: Shard) -> Piece:
        return Piece(distortion(from_levels(attacked.levels), from_levels(clean.levels)), {})


@dataclass(frozen=True)
class Task:
    """A method of `Worker`. It gets `arguments`, then `shared`, which is sent once by key."""

    work: Callable[..., Piece]
    arguments: tuple[Any, ...]
    shared: tuple[tuple[str, Any], ...]
    path: Path  # where the runner stores the result

    def done_by(self, worker: Worker) -> bytes:
        return self.work(worker, *self.arguments, *(value for _, value in self.shared)).encoded()
