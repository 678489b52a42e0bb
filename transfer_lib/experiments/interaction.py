"""Do perturbations with less interaction transfer better? (Wang et al., arXiv 2010.04055)"""

from collections.abc import Iterator
from dataclasses import dataclass

import torch

from transfer_lib.attacks.baselines import ifgsm
from transfer_lib.attacks.components import ir, sgm
from transfer_lib.attacks.inputs import dim, sim, tim
from transfer_lib.attacks.optimisers import mi, vmi
from transfer_lib.engine.constraints import L2, LInfinity
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.interaction import interaction
from transfer_lib.experiments._study import OnPhotos, Point, Study, mean_success

METHODS = [each.METHOD for each in (ifgsm, mi, vmi, dim, tim, sim, sgm, ir)]


@dataclass(frozen=True)
class Interaction(OnPhotos):
    photos: int = 50
    budget: int = 40
    sets: int = 8

    def __call__(self, study: Study) -> Iterator[Point]:
        clean, ball = study.photos.images, LInfinity(study.eps)
        changes = {each.id: study.attack(each, budget=self.budget) - clean for each in METHODS}
        # A longer perturbation transfers better whatever its interaction, so all get one length.
        lengths = {name: L2(0).size(change).clamp_min(1e-12) for name, change in changes.items()}
        shortest = torch.stack([*lengths.values()]).amin(0)
        attacks = {
            name: ball.round(clean + change * shortest / lengths[name], clean)
            for name, change in changes.items()
        }
        results = study.score(attacks, eps=study.eps)
        for name, images in attacks.items():
            found = interaction(
                study.models[0], images, study.photos, sets=self.sets, seed=study.seed
            )
            yield Point(name, self.budget, "interaction", statistics.mean(found.double().numpy()))
            yield Point(name, self.budget, "success", mean_success(results, name))


EXPERIMENT = Interaction()
