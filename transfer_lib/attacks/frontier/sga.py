"""Set-level guidance: part an image from all its captions, and the captions from the image."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.baselines.pgd import RandomStart
from transfer_lib.core import runtime
from transfer_lib.core.errors import require
from transfer_lib.core.resampling import resize
from transfer_lib.data.imageset import ImageSet, as_image_set
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective, Schedule, View, at_least
from transfer_lib.engine.recipe import Method, as_recipe
from transfer_lib.engine.request import Request
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.candidates import ENCODER, candidates_for
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.forms import Form
from transfer_lib.modalities.job import Job, items_of
from transfer_lib.modalities.matchers import Matcher, open_matcher
from transfer_lib.modalities.swaps import Sentence


@dataclass(frozen=True)
class NoisyScales(View):
    scales: tuple[float, ...] = (1.0, 0.5, 0.75, 1.25, 1.5)
    noise: float = 0.05  # on every copy but one of scale 1

    def __post_init__(self) -> None:
        at_least(self, noise=0)
        require(self.scales and min(self.scales) > 0, "scales must be positive numbers.")

    @property
    def copies(self) -> int:
        return len(self.scales)

    def __call__(self, images: Tensor, copy: int, batch: Batch) -> Tensor:
        scale, (height, width) = self.scales[copy], images.shape[2:]
        if scale == 1:
            return images
        noisy = images + self.noise * batch.draws("sga").normal_like(images)
        scaled = resize(noisy, (max(int(scale * height), 1), max(int(scale * width), 1)), "bicubic")
        return resize(scaled.clamp(0, 1), (height, width), "bicubic")


@dataclass(frozen=True)
class AwayFromCaptions(Objective):
    """Each image's truth is the mean of its captions' unit vectors."""

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        captions = torch.stack(list(items_of(batch).truths or ())).to(outputs.logits)
        return -(F.normalize(outputs.logits) * captions).sum(1)


def reworded(model: Matcher, caption: str, image: Tensor, synonyms: Any, most: int) -> str:
    """The one swap, of the word that matters most, that is least like the `image` vector."""
    sentence = Sentence(caption)
    options = candidates_for(sentence.words, synonyms, most)
    places = [place for place, word in enumerate(sentence.words) if options.get(word)]
    if not places:
        return caption
    without = model.read([sentence.swapped({place: ""}) for place in places])
    place = places[int((without @ image).argmin())]
    texts = list(sentence.with_each((place, new) for new in options[sentence.words[place]]))
    return texts[int((model.read(texts) @ image).argmin())]


@torch.inference_mode(False)
def set_level_guidance(
    surrogate: Any,
    images: Tensor | ImageSet,
    captions: Sequence[Sequence[str]],
    *,
    eps: float | str = 2 / 255,
    steps: int = 10,
    synonyms: Any = ENCODER,
    candidates: int = 10,
    seed: int = 0,
    precision: str = "auto",
    device: runtime.Device = None,
    **settings: Any,
) -> tuple[Tensor, list[list[str]]]:
    """Adversarial images within `eps`, and each one's captions with one word changed.

    `surrogate` is a CLIP or SigLIP of transformers, by name or folder. `captions` holds a list for
    each image. With `candidates=0`, they stay. `settings` are the fields of `NoisyScales`.
    """
    clean = [*as_image_set(images).images]
    require(
        len(captions) == len(clean) and all(own and not isinstance(own, str) for own in captions),
        f"Give a list of one caption or more for each of the {len(clean)} images.",
    )
    request = Request(
        eps, steps=steps, seed=seed, precision=precision, device=device, settings=settings
    )
    recipe = (
        as_recipe(RandomStart()) + NoisyScales() + AwayFromCaptions() + Schedule(least_step=1 / 4)
    )
    fitted, where = request.fitted(recipe, 1), runtime.choose_device(device)
    model = open_matcher(surrogate)

    def parted(pictures: Sequence[Tensor]) -> list[list[str]]:
        return [
            [reworded(model, each, vector, synonyms, candidates) for each in own]
            for own, vector in zip(captions, model.look(pictures, where), strict=True)
        ]

    with runtime.isolated(where, seed):
        guides = [model.read(own).mean(0) for own in parted(clean)]
        made = [*Job(fitted, request, Form(), [model.images], Examples(clean, guides)).climb()]
        return torch.stack(made).cpu(), parted(made)


METHOD = Method(
    id="sga",
    name="Set-level guidance",
    parts=(),
    own_call=set_level_guidance,
    section="6",
    paper="Lu et al. 2023, arXiv 2307.14061",
    fidelity="scaled down",
    note="Candidates are those of the other attacks on text, not BERT's. A word matters by how "
    "much the match falls without it.",
)
