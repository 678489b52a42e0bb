"""Which model is the best source, and what would have told us in advance? (Liang et al. 2021)"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import permutations

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.optimisers import mi
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.statistics import Estimate
from transfer_lib.experiments._study import OnPhotos, Point, Study, estimate_in
from transfer_lib.experiments._watching import WatchGradient


@dataclass(frozen=True)
class Sources(OnPhotos):
    """A series is a source, and `x` a victim."""

    photos: int = 50
    steps: int = 10

    def __call__(self, study: Study) -> Iterator[Point]:
        attacks: dict[str, Tensor] = {}
        gradients = {}
        for model in study.models:
            watch = WatchGradient(lambda gradient, batch: None if batch.step else gradient)
            alone = replace(study, models=[model])
            attacks[model.name] = alone.attack(mi.METHOD + watch, steps=self.steps)
            gradients[model.name] = F.normalize(watch.by_step()[0].flatten(1), eps=1e-30)
        results = score(attacks, study.photos, study.models, check_labels=False)
        table = results.table().set_index(["attack", "victim"], drop=False)
        for source, victim in permutations(attacks, 2):
            row, own = (table.loc[[(source, each)]].iloc[0] for each in (victim, source))
            cosines = torch.linalg.vecdot(gradients[source], gradients[victim]).double().numpy()
            measures = {
                "success": estimate_in(row, "success"),
                "alpha-1": results.alpha1(source, victim),
                "alpha-2": Estimate(*[row["alpha2"]] * 3),
                "gradient cosine": statistics.mean(cosines),
                "source's accuracy": estimate_in(own, "clean_accuracy"),
            }
            yield from (Point(source, victim, *each) for each in measures.items())


EXPERIMENT = Sources()
