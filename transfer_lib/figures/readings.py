"""The quantities behind the chapters' pictures of losses, features and weights."""

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.attacks.conditional.cag import activation_map
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.constraints import LInfinity
from transfer_lib.engine.gradient import objective_of
from transfer_lib.engine.surrogate import Outputs, Surrogate
from transfer_lib.evaluation.metrics import interest_class_rank
from transfer_lib.figures.workbench import Trace, Workbench
from transfer_lib.models.anatomy import class_weights, stage_ends
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.tuning import tune
from transfer_lib.registry import recipe_for
from transfer_lib.training.trained import Trained


def pull(method: str, logits: list[float]) -> Tensor:
    """The gradient of a targeted objective on the logits. Class 0 is the label, 1 the target."""
    point = torch.tensor([logits], dtype=torch.float32, requires_grad=True)
    label, target = torch.tensor([[0], [1]])
    batch = Batch(torch.zeros(1, 3, 1, 1), label, target, LInfinity(0), [], 1, 0, 0, [b""], 1)
    score = objective_of(recipe_for(method))(Outputs(point), batch)
    return torch.autograd.grad(score.sum(), point)[0][0]


def activation_maps(model: Classifier, images: Tensor, classes: Tensor | list[int]) -> Tensor:
    """Where in each image the evidence for its class is, as (N, H, W)."""
    layers = stage_ends(model)[-1:]
    (maps,) = Surrogate(tune(model, images[:1], "float32", layers)).features(images, layers)
    evidence = activation_map(maps, class_weights(model)[classes])
    return evidence.view(-1, *maps.shape[2:]).relu()


def change_by_stage(bench: Workbench, trace: Trace) -> Tensor:
    """How far the attack moved the end of each stage, relative to its clean length."""
    pair, layers = torch.stack([bench.image, trace.path[-1]]), stage_ends(bench.model)
    features = bench.surrogate(*layers).features(pair, layers)
    return torch.stack([(after - clean).norm() / clean.norm() for clean, after in features])


def along_and_across(bench: Workbench, trace: Trace, guide: Tensor, layer: str) -> Tensor:
    """Each iterate's change in a layer, along the guide's change and across it, in its lengths."""
    clean = bench.features(bench.image, layer).flatten(1)
    wanted, moved = (bench.features(each, layer).flatten(1) - clean for each in (guide, trace.path))
    along = moved @ wanted.T / wanted.square().sum()
    return torch.cat([along, (moved - along * wanted).norm(dim=1, keepdim=True) / wanted.norm()], 1)


def derived(bench: Workbench, trace: Trace, image: Tensor, method: str) -> list[Tensor]:
    """What a method's objective makes of an image: attention maps, or each exit's logits."""
    objective = objective_of(recipe_for(method))
    layers = objective.layers(bench.model)
    outputs = objective.derive(bench.surrogate(*layers)(image[None], layers), trace.batch)
    return [each.detach() for each in outputs.features]


def rank_by_exit(bench: Workbench, trace: Trace, image: Tensor) -> Tensor:
    """The label's rank at each block of a ViT, from the first on."""
    exits = torch.cat(derived(bench, trace, image, "se")[::-1])
    return interest_class_rank(exits, trace.batch.labels.expand(len(exits)))


def detector_odds(bench: Workbench, trace: Trace, layers: list[str]) -> Tensor:
    """(layers, iterates): the log-odds of the target, by the networks that fdist climbed."""
    rows, detectors, _ = trace.batch.memory["detectors"]
    pairs = zip(detectors, bench.surrogate(*layers).features(trace.path, layers), strict=True)
    return torch.stack([each(feature, rows.expand(len(feature))) for each, feature in pairs])


def weight_plane(trained: Trained, name: str) -> Tensor:
    """Each snapshot of one weight tensor, on the two axes along which they differ most."""
    rows = torch.stack([trained.tensors[f"{each}/{name}"].flatten() for each in trained.groups])
    left, spread, _ = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    plane: Tensor = (left * spread)[:, :2]
    return plane


def linear_generator(photos: ImageSet, latents: int) -> nn.Module:
    """A stand-in for a trained generator: the photos' mean, plus their principal components."""
    rows = photos.images.flatten(1)
    _, spread, axes = torch.linalg.svd(rows - rows.mean(0), full_matrices=False)
    layer = nn.utils.skip_init(nn.Linear, latents, rows.shape[1])
    layer.weight.data = (spread[:, None] * axes)[:latents].T / len(rows) ** 0.5
    layer.bias.data = rows.mean(0)
    return nn.Sequential(layer, nn.Unflatten(1, photos.images.shape[1:]))


def cosine(one: Tensor, other: Tensor) -> float:
    return float(F.cosine_similarity(one.flatten(), other.flatten(), dim=0))
