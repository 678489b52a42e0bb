"""From a model and photos to the attackers that it will face."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transfer_lib.auditing import attackers, photos, surrogates
from transfer_lib.auditing.attackers import OTHER, SAME, Attacker
from transfer_lib.core.errors import require
from transfer_lib.data.imagenet import imagenet_name
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.judge import Judge, top_classes, width_of
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_accuracy, check_width

_IMAGENET_CLASSES = 1000
_LEAST_KINSHIP = 0.3


@dataclass(frozen=True)
class Setting:
    audited: ImageSet
    fitted_on: int
    names: list[str]
    attackers: list[Attacker]


def labelled(
    model: Classifier, data: ImageSet, judge: Judge, check_labels: bool
) -> tuple[ImageSet, int]:
    """The photos with checked labels, or with the model's answers; and its number of classes."""
    width = width_of(judge.logits(model, [data[:1]])[0])
    check_width(model.name, width, data, None)
    answers = top_classes(judge.logits(model, [data])[0])
    if data.labels is None:
        return replace(data, labels=answers), width
    if check_labels:
        photos.check_class_order(answers, data.labels, _names(model, data, width, False))
        check_accuracy(model.name, answers, width, data.labels)
    return data, width


def prepare(
    model: Classifier,
    others: Sequence[Classifier],
    backbone: Classifier | None,
    data: ImageSet,
    fit_data: ImageSet | None,
    width: int,
    budget: int,
    seed: int,
    judge: Judge,
) -> Setting:
    public = [*others, *filter(None, [backbone])]
    strangers = [m for m in public if not surrogates.knows_the_classes(m, data, width, judge)]
    if strangers and fit_data is None:
        fit_data, data = photos.split(data, seed)
    elif strangers and fit_data is not None:
        photos.check_apart(fit_data, data)
    ready = {each: each for each in public}
    for each in strangers:
        assert fit_data is not None
        ready[each] = surrogates.with_fitted_head(each, fit_data, width, judge)

    require(others, "The list of surrogates is empty. Give one or more, or leave it out.")
    other = attackers.with_surrogates(OTHER, [ready[each] for each in others], budget)
    same = Attacker(SAME)
    if backbone is not None:
        same = attackers.with_surrogates(SAME, [ready[backbone]], budget)
    every = [
        attackers.with_noise(ready[others[0]]),
        replace(other, notes=[*other.notes, *_doubts_of_others(model, others, backbone)]),
        replace(same, notes=[*same.notes, *_doubts_of_backbone(model, backbone)]),
        attackers.with_the_model(model, budget),
    ]
    fitted_on = len(fit_data) if strangers and fit_data else 0
    return Setting(data, fitted_on, _names(model, data, width, not strangers), every)


def _doubts_of_others(
    model: Classifier, others: Sequence[Classifier], backbone: Classifier | None
) -> list[str]:
    if not model.differentiable and backbone is None:
        return ["An ONNX file hides its architecture, so 'another backbone' may include its own."]
    kin = [each.name for each in others if (surrogates.kinship(model, each) or 0) > _LEAST_KINSHIP]
    return [f"{name} shares its origin with the model: it is not another backbone." for name in kin]


def _doubts_of_backbone(model: Classifier, backbone: Classifier | None) -> list[str]:
    if backbone is None:
        return [
            "The same backbone was not tried. If the model was fine-tuned from a public one, name "
            "that as the backbone: it is usually an attacker's best tool."
        ]
    cosine = surrogates.kinship(model, backbone)
    if cosine is None or cosine > _LEAST_KINSHIP:
        return []
    return [
        f"The model does not seem to be fine-tuned from {backbone.name}: the cosine of their "
        f"weights is {cosine:.2f}. Check the weight tag: its true backbone would do better."
    ]


def _names(model: Classifier, data: ImageSet, width: int, public: bool) -> list[str]:
    if public and width == _IMAGENET_CLASSES:
        return [imagenet_name(each) for each in range(width)]
    return list(data.classes or model.classes or (f"class {each}" for each in range(width)))
