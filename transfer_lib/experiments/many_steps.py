"""Does targeted transfer need many steps? (Zhao et al., arXiv 2012.11207)"""

from collections.abc import Iterator
from dataclasses import dataclass

from torch import Tensor

from transfer_lib.attacks.inputs.dim import ResizeAndPad
from transfer_lib.attacks.inputs.tim import SmoothGradient
from transfer_lib.attacks.losses.logit import Logit
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.objectives import CrossEntropy
from transfer_lib.engine.recipe import as_recipe
from transfer_lib.experiments._study import OnPhotos, Point, Study, mean_success
from transfer_lib.experiments._watching import Watch


@dataclass(frozen=True)
class ManySteps(OnPhotos):
    photos: int = 48
    marks: tuple[int, ...] = (10, 30, 100, 300)

    def __call__(self, study: Study) -> Iterator[Point]:
        base = as_recipe(ResizeAndPad(0.7)) + SmoothGradient(5) + Momentum()
        target = study.photos.targets
        for name, loss in (("cross-entropy", CrossEntropy()), ("logit", Logit())):
            watch, steps = Watch(self._stored), max(self.marks) + 1
            study.attack(base + loss + watch, target=target, steps=steps, step_size=study.eps / 8)
            stored = {str(step): images for step, images in watch.by_step().items()}
            results = study.score(stored, eps=study.eps, target=target)
            for step in stored:
                yield Point(name, int(step), "success", mean_success(results, step))
                yield Point(name, int(step), "rank", results.typical_rank(step))

    def _stored(self, _: Tensor, batch: Batch) -> Tensor | None:
        if batch.step not in self.marks:
            return None
        return batch.constraint.round(batch.adversarial, batch.clean)


EXPERIMENT = ManySteps()
