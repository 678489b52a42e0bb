"""From a model and photos to the attackers that it will face."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transfer_lib.auditing import attackers, photos, surrogates
from transfer_lib.auditing.attackers import OTHER, SAME, Attacker
from transfer_lib.core.errors import require
from transfer_lib.data.imageset import ImageSet
from transfer_lib.evaluation.judge import Judge
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.loading import Model, listed, load_backbone

_LEAST_KINSHIP = 0.3


@dataclass(frozen=True)
class Sources:
    """The public models that attackers have."""

    others: list[Classifier]
    backbone: Classifier | None

    @classmethod
    def of(
        cls, model: Classifier, backbone: Model | None, others: Model | Sequence[Model] | None
    ) -> "Sources":
        named = model.backbone if backbone is None else backbone
        origin = None if named is None else load_backbone(named, model.size)
        if others is None:
            return cls(surrogates.other_backbones([model, *filter(None, [origin])]), origin)
        require(listed(others), "The list of surrogates is empty. Give some, or leave it out.")
        return cls([load_backbone(each) for each in listed(others)], origin)

    @property
    def models(self) -> list[Classifier]:
        return [*self.others, *filter(None, [self.backbone])]

    def fitted(
        self, strangers: Sequence[Classifier], data: ImageSet, width: int, judge: Judge
    ) -> "Sources":
        """With a new head on each model that does not know the classes."""
        new = {each: surrogates.with_fitted_head(each, data, width, judge) for each in strangers}
        backbone = self.backbone and new.get(self.backbone, self.backbone)
        return Sources([new.get(each, each) for each in self.others], backbone)

    def attackers(self, model: Classifier, budget: int) -> list[Attacker]:
        other, same = attackers.with_surrogates(OTHER, self.others, budget), Attacker(SAME)
        if self.backbone is not None:
            same = attackers.with_surrogates(SAME, [self.backbone], budget)
        return [
            attackers.with_noise(self.others[0]),
            replace(other, notes=[*other.notes, *self._doubts_of_others(model)]),
            replace(same, notes=[*same.notes, *self._doubts_of_backbone(model)]),
            attackers.with_the_model(model, budget),
        ]

    def _doubts_of_others(self, model: Classifier) -> list[str]:
        if not model.differentiable and self.backbone is None:
            return ["An ONNX file hides its architecture, so 'another backbone' may be its own."]
        return [
            f"{each.name} shares its origin with the model: it is not another backbone."
            for each in self.others
            if surrogates.kinship(model, each) > _LEAST_KINSHIP
        ]

    def _doubts_of_backbone(self, model: Classifier) -> list[str]:
        if self.backbone is None:
            return [
                "The same backbone was not tried. If the model was fine-tuned from a public one, "
                "name that as the backbone: it is usually an attacker's best tool."
            ]
        if not model.differentiable or surrogates.kinship(model, self.backbone) > _LEAST_KINSHIP:
            return []
        return [
            f"The model does not seem to be fine-tuned from {self.backbone.name}: their weights "
            "are unlike. Check its name and weight tag, as the true backbone would do better."
        ]


@dataclass(frozen=True)
class Setting:
    given: ImageSet
    audited: ImageSet
    fitted_on: int
    names: list[str]
    attackers: list[Attacker]


def prepared(
    model: Classifier,
    sources: Sources,
    strangers: Sequence[Classifier],
    given: ImageSet,
    fit_data: ImageSet | None,
    budget: int,
    seed: int,
    judge: Judge,
    check_labels: bool,
) -> Setting:
    """Check every label, and fit the `strangers` on photos that are not audited."""
    data, width = photos.labelled(model, given, judge, check_labels)
    fitted_on = 0
    if strangers:
        if fit_data is None:
            fit_data, data = photos.split(data, seed)
        else:
            in_order = photos.in_order_of(given.classes, fit_data)
            fit_data, _ = photos.labelled(model, in_order, judge, check_labels)
            photos.check_fit_for(fit_data, data)
        sources, fitted_on = sources.fitted(strangers, fit_data, width, judge), len(fit_data)
    names = photos.class_names(model, data, width, public=not strangers)
    return Setting(given, data, fitted_on, names, sources.attackers(model, budget))
