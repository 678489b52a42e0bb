"""What each attacker knows, and the attacks that they try in turn."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from transfer_lib.core.errors import InputError
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.recipe import Recipe
from transfer_lib.engine.request import Request
from transfer_lib.evaluation.defences import DEFENCES, NONE, ThroughDefence
from transfer_lib.models.classifier import Classifier
from transfer_lib.registry import recipe_for
from transfer_lib.runs.jobs import Job

NOISE, OTHER, SAME, WHITE_BOX = "noise", "another-backbone", "same-backbone", "white-box"
TITLES = {
    NOISE: "Random noise",
    OTHER: "Another backbone",
    SAME: "The same backbone",
    WHITE_BOX: "White-box",
}


@dataclass(frozen=True)
class Attempt:
    name: str
    recipe: Recipe
    request: Request
    models: Sequence[Classifier]
    against: str | None = None  # the one defence that it is made for
    last_resort: bool = False  # only for the largest eps

    def check(self) -> None:
        self.request.resolved(self.recipe, self.models, targeted=False)

    def job(self, photos: ImageSet, eps: float, seed: int) -> Job:
        request = replace(self.request, eps=eps, seed=seed)
        steps = request.fitted(self.recipe, len(self.models)).steps
        # Long enough to reach the ball's edge early, and still move along it.
        own_rule = not steps or self.recipe.schedule.power != 1
        length = None if own_rule else eps * min(2.5 / steps, 1)
        return Job(self.recipe, replace(request, step_size=length), self.models, photos)


@dataclass(frozen=True)
class Attacker:
    """Each can also do what those before it did. One without attempts says why in `notes`."""

    name: str
    attempts: Sequence[Attempt] = ()
    notes: Sequence[str] = ()

    def order(self, radii: Sequence[float]) -> list[float]:
        """Start at the eps that settles most photos: the weaker the attacker, the larger."""
        first = {NOISE: len(radii) - 1, OTHER: len(radii) // 2}.get(self.name, 0)
        return [*radii[first::-1], *radii[first + 1 :]]


def with_noise(model: Classifier) -> Attacker:
    """The loop wants a surrogate, though noise never runs it."""
    return Attacker(NOISE, [Attempt("noise", recipe_for("noise"), Request(), [model])])


def with_surrogates(name: str, models: Sequence[Classifier], budget: int) -> Attacker:
    attempts = [Attempt("auto", recipe_for("auto"), Request(budget=budget), models)]
    attempts[0].check()
    on_features = [
        Attempt("naa+dim", recipe_for("naa+dim"), Request(budget=budget), models[:1]),
        Attempt(
            "nrdm+dim+mi (label-free)",
            recipe_for("nrdm+dim+mi"),
            Request(budget=budget / 2 + 0.5),
            models[:1],
            last_resort=True,  # below the largest eps, it seldom adds a photo to the others'
        ),
    ]
    notes = []
    for each in on_features:
        try:
            each.check()
        except InputError:
            notes.append(
                f"{each.recipe.name} did not run: {models[0].name} has no known feature layer."
            )
        else:
            attempts.append(each)
    return Attacker(name, attempts, notes)


def with_the_model(model: Classifier, budget: int) -> Attacker:
    """A short attack settles most photos. Each runs through the defence that it must beat."""
    if not model.differentiable:
        return Attacker(WHITE_BOX, notes=["White-box did not run: an ONNX file has no gradient."])
    # Only the networks of timm and transformers are known to run well in bfloat16.
    known = hasattr(model.network, "pretrained_cfg") or hasattr(model.network, "config_class")
    attempts = [
        Attempt(
            method + f" through {defence}" * (defence != NONE),
            recipe_for(method) + ThroughDefence(defence),
            Request(steps=steps, precision="auto" if known else "float32"),
            [model],
            defence,
        )
        for method, steps in (("ifgsm", max(budget // 5, 1)), ("pgd+mi", budget))
        for defence in DEFENCES
    ]
    return Attacker(WHITE_BOX, attempts)
