"""The audited photos: their classes as the model numbers them, and a split kept apart."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from transfer_lib.core.errors import require, some
from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.judge import Judge, top_classes, width_of
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_accuracy, check_width

_IMAGENET_CLASSES = 1000
_FIT_SHARE = 1 / 3
_MOST_TO_FIT_PER_CLASS = 50


def in_order_of(classes: Sequence[str] | None, data: ImageSet) -> ImageSet:
    """Renumber named classes by a list that has them all, such as the model's own."""
    if not (classes and data.classes and set(data.classes) <= set(classes)) or data.labels is None:
        return data
    number = torch.tensor([list(classes).index(name) for name in data.classes])
    return replace(data, labels=number[data.labels], targets=None, classes=tuple(classes))


def labelled(
    model: Classifier, data: ImageSet, judge: Judge, check_labels: bool
) -> tuple[ImageSet, int]:
    """The photos with checked labels, or with the model's answers; and its number of classes."""
    (logits,) = judge.logits(model, [data])
    answers, width = top_classes(logits), width_of(logits)
    check_width(model.name, width, data, None)
    if data.labels is None:
        return replace(data, labels=answers), width
    if check_labels:
        _check_class_order(answers, data.labels, class_names(model, data, width, public=False))
        check_accuracy(model.name, answers, width, data.labels)
    return data, width


def class_names(model: Classifier, data: ImageSet, width: int, public: bool) -> list[str]:
    """`public` says that public models know these classes."""
    if public and width == _IMAGENET_CLASSES:
        return [imagenet_name(each) for each in range(width)]
    return list(data.classes or model.classes or (f"class {each}" for each in range(width)))


def _check_class_order(answers: Tensor, labels: Tensor, names: Sequence[str]) -> None:
    """Refuse classes that the model steadily takes for each other: their numbers are swapped."""
    taken_for = {}
    for label in labels.unique().tolist():
        given = answers[labels == label]
        usual = int(given.mode().values)
        if len(given) >= 4 and (given == usual).float().mean() >= 0.75 and label not in given:
            taken_for[label] = usual
    swapped = [f"{names[a]!r} gets output {b}" for a, b in taken_for.items() if b in taken_for]
    require(
        not swapped,
        f"The model numbers its classes otherwise than the labels do: {some(swapped)}. List the "
        "class names in the model's order with classes=. If that is expected, pass "
        "check_labels=False.",
    )


def split(data: ImageSet, seed: int) -> tuple[ImageSet, ImageSet]:
    """Photos to fit surrogates on, a third of each class, and the rest. Copies stay together."""
    assert data.labels is not None
    keys = data.digests
    by_class: dict[int, set[bytes]] = defaultdict(set)
    for label, key in zip(data.labels.tolist(), keys, strict=True):
        by_class[label].add(key)
    apart = set()
    for members in by_class.values():
        order = sorted(members, key=lambda key: hashlib.sha256(b"%d" % seed + key).digest())
        apart.update(order[: min(round(_FIT_SHARE * len(members)), _MOST_TO_FIT_PER_CLASS)])
    fitted = [row for row, key in enumerate(keys) if key in apart]
    audited = [row for row, key in enumerate(keys) if key not in apart]
    require(
        audited and len(data.labels[fitted].unique()) > 1,
        "No public model knows these classes, and there are too few photos to fit one on some and "
        "audit the rest. Give three or more of each of two classes, or others as fit_data=.",
    )
    return data.take(fitted), data.take(audited)


def expected_audited(data: ImageSet, width: int) -> int:
    return len(data) - min(round(_FIT_SHARE * len(data)), _MOST_TO_FIT_PER_CLASS * width)


def check_fit_for(fitted: ImageSet, audited: ImageSet) -> None:
    assert fitted.labels is not None
    require(len(fitted.labels.unique()) > 1, "fit_data= must hold two classes or more.")
    seen = set(fitted.digests)
    shared = [name for name, key in zip(audited.ids, audited.digests, strict=True) if key in seen]
    require(not shared, f"{some(shared)} are in fit_data= too. Keep the two sets apart.")
