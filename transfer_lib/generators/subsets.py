"""Sharing target classes out among generators."""

import math

import torch
import torch.nn.functional as F

from transfer_lib.models.anatomy import class_weights
from transfer_lib.models.classifier import Classifier


def diverse_subsets(model: Classifier, targets: list[int], size: int) -> list[list[int]]:
    """As few subsets as will do. Each class joins the one whose members it is least like."""
    count = math.ceil(len(targets) / size)
    if count in (1, len(targets)):
        return [targets] if count == 1 else [[each] for each in targets]
    directions = F.normalize(class_weights(model).cpu().double())
    subsets: list[list[int]] = [[] for _ in range(count)]
    # For each subset and class, the cosine with the closest member.
    closest = torch.full((count, len(directions)), -2.0, dtype=torch.float64)
    for target in targets:
        chosen = int(closest[:, target].argmin())
        subsets[chosen].append(target)
        closest[chosen] = closest[chosen].maximum(directions @ directions[target])
        if len(subsets[chosen]) == math.ceil(len(targets) / count):
            closest[chosen] = torch.inf
    return subsets
