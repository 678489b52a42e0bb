"""Does a fooled victim make the surrogate's mistake, or another? (Waseda et al., 2112.14337)"""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd

from transfer_lib.attacks.optimisers import mi
from transfer_lib.evaluation import statistics
from transfer_lib.evaluation.scoring import score
from transfer_lib.evaluation.statistics import Estimate
from transfer_lib.experiments._study import OnPhotos, Point, Study


@dataclass(frozen=True)
class Mistakes(OnPhotos):
    levels: tuple[int, ...] = (4, 8, 16, 32)  # eps, out of 255

    def __call__(self, study: Study) -> Iterator[Point]:
        attacks = {str(n): study.attack(mi.METHOD, eps=n / 255) for n in self.levels}
        results = score(attacks, study.photos, study.models, check_labels=False)
        for level in self.levels:
            outcomes = results.only([str(level)]).outcomes.set_index("image")
            (_, source), *victims = outcomes.groupby("victim", sort=False)
            for victim, rows in victims:
                for kind, share in shares(source, rows).items():
                    yield Point(str(victim), level, kind, share)


def shares(source: pd.DataFrame, victim: pd.DataFrame) -> dict[str, Estimate]:
    """Among images that both get right when clean, and on which the source is then fooled."""
    truth = source["label"].fillna(source["clean_prediction"])
    right = (source["clean_prediction"] == truth) & (victim["clean_prediction"] == truth)
    counted = right & (source["prediction"] != truth)
    held, same = victim["prediction"] == truth, victim["prediction"] == source["prediction"]
    kinds = {"unfooled": held, "same": same, "different": ~held & ~same}
    return {
        kind: statistics.rate(int((rows & counted).sum()), int(counted.sum()))
        for kind, rows in kinds.items()
    }


EXPERIMENT = Mistakes()
