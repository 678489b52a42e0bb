"""Dynamic cues: teach a frozen image ViT to see motion, and attack both of its heads."""

from collections.abc import Iterator, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.core.runtime import PRECISIONS
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import cross_entropy
from transfer_lib.engine.parts import Objective, Schedule, at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.engine.surrogate import Outputs, Surrogate
from transfer_lib.modalities.clips import ClipClassifier
from transfer_lib.modalities.examples import check_classes
from transfer_lib.modalities.fitting import fit
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared, model_of
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.tuning import Tuned, speed_up
from transfer_lib.training.trained import State, Trained, grouped


class Cues(nn.Module):
    """All that is learned: a block that reads every frame, a token, and a head for that token."""

    def __init__(self, width: int, frames: int, classes: int) -> None:
        from timm.models.vision_transformer import Block

        super().__init__()
        self.block = Block(width, max(width // 64, 1), mlp_ratio=1)
        self.times = nn.Parameter(torch.randn(frames, 1, width) / 2)
        self.token = nn.Parameter(torch.zeros(1, 1, width))
        self.head = nn.Linear(width, classes)
        self.look, self.change, self.motion = (nn.Linear(width, width) for _ in range(3))

    def forward(self, patches: Tensor) -> Tensor:
        """A token for each frame, from (N, frames, patches, width)."""
        changes = patches.diff(dim=1, append=patches[:, -1:])
        look, change = (F.rms_norm(each, each.shape[1:], eps=1e-6) for each in (patches, changes))
        tokens = patches + self.times + self.motion(self.look(look) * self.change(change))
        read: Tensor = self.block(tokens.flatten(1, 2))
        return read.view_as(tokens).mean(2)


class Prompted(nn.Module):
    """Gives the video head's logits, then with `both_heads` the ViT's for the middle frame."""

    def __init__(self, vit: Any, cues: Cues) -> None:
        super().__init__()
        self.vit, self.cues, self.both_heads = vit, cues, False

    def forward(self, clips: Tensor) -> Tensor:
        vit, cues, (count, frames) = self.vit, self.cues, clips.shape[:2]
        require(frames == len(cues.times), f"These cues are for clips of {len(cues.times)} frames.")
        tokens = vit._pos_embed(vit.patch_embed(clips.flatten(0, 1))).unflatten(0, (count, frames))
        prompts = cues(tokens[:, :, vit.num_prefix_tokens :])
        own = tokens[:, frames // 2]
        joined = torch.cat([own, cues.token.expand(count, -1, -1), prompts], 1)
        states = vit.norm(vit.blocks(vit.norm_pre(joined)))
        moving: Tensor = cues.head(states[:, own.shape[1]])
        if not self.both_heads:
            return moving
        return torch.cat([moving, vit.forward_head(states[:, : own.shape[1]])], 1)


def _prompted(model: Classifier, frames: int, classes: int) -> ClipClassifier:
    vit: Any = model.network
    require(
        type(vit).__name__ == "VisionTransformer" and hasattr(vit, "_pos_embed"),
        f"dynamic_cues needs one of timm's ViTs, and {model.name} is none. Try a DeiT.",
    )
    facts = {key: getattr(model, key) for key in ("name", "mean", "std", "size", "interpolation")}
    frozen = deepcopy(vit).requires_grad_(False).eval()
    return ClipClassifier(Prompted(frozen, Cues(vit.embed_dim, frames, classes)), **facts)


def cued(vit: Classifier, trained: Trained, both_heads: bool = False) -> ClipClassifier:
    """The video classifier that the training made of the ViT."""
    model: Any = _prompted(vit, **trained.record["cues"])
    model.network.cues.load_state_dict(trained.state("cues", torch.device("cpu")))
    model.network.both_heads, model.name = both_heads, f"{vit.name} with cues"
    return model  # type: ignore[no-any-return]


@dataclass(frozen=True)
class BothHeads(Objective):
    task, goal = "video", "untargeted"

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return surrogates / 2

    def prepare(self, batch: Batch) -> None:
        (surrogate,) = batch.surrogates
        network: Any = surrogate.model.network
        with torch.no_grad():
            still = surrogate(batch.clean).logits[:, network.cues.head.out_features :]
        batch.memory["still"] = still.argmax(1)

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        classes = model_of(outputs).network.cues.head.out_features
        still = F.cross_entropy(
            outputs.logits[:, classes:], batch.memory["still"], reduction="none"
        )
        return cross_entropy(outputs.logits[:, :classes], batch) + still


@dataclass(frozen=True)
class CueTraining(Preparation):
    updates: int = 2000
    lesson_size: int = 16
    rate: float = 2e-3

    def __post_init__(self) -> None:
        at_least(self, updates=1, lesson_size=1, rate=0)

    def __call__(self, job: Job) -> State:
        require(job.labelled and len(job.models) == 1, "Give one ViT, and clips with labels.")
        require(
            len({tuple(each.shape) for each in job.data.inputs}) == 1, "Give clips of one shape."
        )
        labels = torch.tensor(list(job.data.truths or ()), device=job.device)
        job.notes["cues"] = shape = {
            "frames": len(job.data.inputs[0]),
            "classes": int(labels.max()) + 1,
        }
        model = _prompted(job.models[0], **shape).to(job.device)
        network: Any = model.network
        speed_up(network.vit, dtype := PRECISIONS[job.precision])
        job.counted.append(counted := Surrogate(Tuned(model, {}, dtype, shape["classes"])))

        def logits(rows: Tensor) -> Tensor:
            clips = torch.cat([each for each, _ in job.groups(rows.tolist())])
            return counted(clips).logits

        def loss(rows: Tensor) -> Tensor:
            return F.cross_entropy(logits(rows), labels[rows])

        fit(network.cues, loss, len(labels), self.updates, self.lesson_size, self.rate)
        return grouped("cues", network.cues.state_dict())


@dataclass(frozen=True)
class WithCues(Prepared):
    task, trained_by = "video", ("dynamic_cues",)

    def __call__(self, job: Job) -> Iterator[Tensor]:
        shape, model = self.trained.record["cues"], cued(job.models[0], self.trained, True)
        job.models = [*job.models, model]  # both are white-box
        job = job.through([model])
        labels: Sequence[int] = job.data.truths or ()
        if not job.labelled:
            labels = [int(each[: shape["classes"]].argmax()) for each in job.outputs()]
        check_classes(labels, shape["classes"], "these cues")
        return job.on(replace(job.data, truths=labels)).climb()


METHOD = Method(
    id="dynamic_cues",
    name="Dynamic cues",
    parts=(WithCues(), BothHeads(), Schedule(steps=20)),
    training=CueTraining(),
    section="5.3",
    paper="Naseer et al., ICLR 2023",
    needs="a ViT",
    fidelity="scaled down",
    note="The image head is the ViT's own, attacked away from its clean answer. We train with "
    "AdamW, and add to each token a product of it and its change, without which a few hundred "
    "clips taught it no motion. The form with resolutions as frames is not built.",
)
