"""Attentive diversity: a random code chooses among many ways to upset the model's attention."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.generators.generated import Generated
from transfer_lib.generators.generator import Blueprint, Cue, Generator, perturbed
from transfer_lib.generators.lesson import Lesson, Terms
from transfer_lib.generators.networks import UNet
from transfer_lib.generators.training import GeneratorTraining
from transfer_lib.models.anatomy import layer_or, stage_ends
from transfer_lib.models.classifier import Classifier

CODE = 16


class Stochastic(Generator):
    def __init__(self, width: int, fold: int, positions: int) -> None:
        super().__init__(UNet(width, fold, positions, code=CODE))
        self.encode = nn.Sequential(
            nn.Linear(CODE, CODE), nn.ReLU(), nn.Linear(CODE, CODE), nn.ReLU()
        )

    def raw(self, images: Tensor, cue: Cue) -> Tensor:
        output: Tensor = self.backbone(images, self.encode(cue.noise(CODE)))
        return output


def attention(outputs: Outputs, classes: Tensor) -> Tensor:
    """Each channel's map, weighted by its pull on the class's logit, at unit length."""
    (maps,) = outputs.features
    require(maps.ndim == 4, "ada needs feature maps, which a ViT's tokens are not. Use a CNN.")
    score = outputs.logits.gather(1, classes[:, None]).sum()
    (pull,) = torch.autograd.grad(score, maps, retain_graph=True)
    # At unit length only the weight's sign is left.
    return pull.float().mean((2, 3))[:, :, None].sign() * F.normalize(
        maps.flatten(2).float(), dim=2, eps=1e-6
    )


@dataclass(frozen=True)
class DiversityTraining(GeneratorTraining):
    uses_labels = True
    takes_ensemble = False

    epochs: int = 100
    batch_size: int = 4
    photos: int | None = 10_000
    rate: float = 1e-4
    eps: float = 16 / 255
    output: str = "clipped"
    attention_weight: float = 10.0
    diversity_weight: float = 1000.0
    layer: str | None = None  # by default, the end of the last stage

    def __post_init__(self) -> None:
        super().__post_init__()
        at_least(self, attention_weight=0, diversity_weight=0)

    def generator(self, blueprint: Blueprint) -> Generator:
        return Stochastic(self.width, self.fold, self.positions)

    def layers(self, model: Classifier) -> Sequence[str]:
        return [layer_or(model, self.layer, stage_ends(model)[-1:])]

    def losses(self, lesson: Lesson) -> Terms:
        (surrogate,), twice = lesson.surrogates, lesson.images.repeat(2, 1, 1, 1)
        codes = torch.cat([lesson.cue.noise(CODE) for _ in range(2)])
        change = lesson.generator(twice, lesson.cue.with_noise(codes))
        clean = surrogate(lesson.images, lesson.layers)
        attacked = surrogate(perturbed(twice, change, self.eps), lesson.layers)
        answers = clean.logits.argmax(1)
        before, after = attention(clean, answers).detach(), attention(attacked, answers.repeat(2))
        apart = torch.sub(*after.chunk(2)).abs().mean((1, 2))
        diversity = apart / torch.sub(*codes.chunk(2)).abs().mean(1)
        return {
            "cross-entropy": -F.cross_entropy(attacked.logits, lesson.cue.labels.repeat(2)),
            "attention": -self.attention_weight * F.mse_loss(after, before.repeat(2, 1, 1)),
            "diversity": -self.diversity_weight * diversity.mean(),
        }


class Ada(Generated):
    goal = "untargeted"
    trained_by, training = ("ada",), DiversityTraining


METHOD = Method(
    id="ada",
    name="Attentive diversity",
    parts=(Ada(),),
    training=DiversityTraining(),
    section="4.1",
    equation="56, 57",
    paper="Kim et al. 2022, arXiv 2208.05650",
    needs="feature maps",
    fidelity="scaled down",
    note="The authors' code never clears the generator's gradients, and adds a weight decay of "
    "1e-5. Ours clears them at each step, and has none. Our output is in pixel units, theirs in "
    "normalised ones, and the number of photos is our choice.",
    erratum="Eq 57 compares one image under two codes, not two images. The authors' code has a "
    "mean square in Eq 56 and mean absolute values in Eq 57.",
)
