"""A generator of perturbations, trained against a task's objective and a discriminator."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.core.progress import progress
from transfer_lib.core.resampling import resize
from transfer_lib.engine.parts import at_least
from transfer_lib.generators.generator import perturbed
from transfer_lib.generators.networks import UNet
from transfer_lib.generators.outputs import standardised
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.training.trained import State, grouped, loaded


class Pyramid(nn.Module):
    """A discriminator at several scales. It scores each place: 1 for clean, 0 for perturbed."""

    def __init__(self, scales: int) -> None:
        super().__init__()
        self.stages = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(3, 8, 3, 2, 1), nn.LeakyReLU(0.2),
                nn.Conv2d(8, 16, 3, 2, 1), nn.LeakyReLU(0.2), nn.Conv2d(16, 1, 3, padding=1),
            )
            for _ in range(scales)
        )  # fmt: skip

    def forward(self, images: Tensor) -> Tensor:
        height, width = images.shape[2:]
        maps = [
            stage(resize(images, (-(-height // 2**level), -(-width // 2**level))) - 0.5)
            for level, stage in enumerate(self.stages)
        ]
        return torch.stack([resize(each, maps[0].shape[2:]) for each in maps]).mean(0)


class Perturber(nn.Module):
    """Images to perturbations in (-1, 1). With `share` below 1, most pixels are left alone."""

    def __init__(self, width: int, fold: int, scales: int, share: float) -> None:
        super().__init__()
        self.generator, self.critic, self.share = UNet(width, fold, 2), Pyramid(scales), share

    def forward(self, images: Tensor) -> Tensor:
        change = standardised(self.generator(images), 2.0).tanh()
        if self.share == 1:
            return change
        with torch.no_grad():
            response = resize(self.critic(images), (images.shape[2], images.shape[3])).flatten(1)
            places = response.argsort(dim=1, descending=True, stable=True).argsort(1)
        return change * (places < self.share * places.shape[1]).view_as(change[:, :1])


@dataclass(frozen=True)
class AdversarialTraining(Preparation):
    """Its steps are the recipe's."""

    uses_steps = True

    lesson_size: int = 8
    rate: float = 4e-3
    width: int = 24
    fold: int = 2
    realism_weight: float = 1.0

    def __post_init__(self) -> None:
        at_least(self, lesson_size=1, rate=0, width=1, fold=1, realism_weight=0)

    def shape(self) -> dict[str, float]:
        return {"width": self.width, "fold": self.fold, "scales": 1, "share": 1}

    def lessons(self, job: Job, step: int) -> Iterator[tuple[Tensor, Examples]]:
        return job.groups(job.lesson(step, self.lesson_size))

    def distortion(self, made: Tensor, clean: Tensor) -> Tensor:
        raise NotImplementedError

    def __call__(self, job: Job) -> State:
        job.notes["generator"] = shape = self.shape()
        network = _perturber(shape).to(job.device)
        ours, theirs = (
            torch.optim.Adam(each.parameters(), self.rate, (0.5, 0.999), fused=True)
            for each in (network.generator, network.critic)
        )
        steps = job.fitted.steps
        with progress(f"training {job.fitted.recipe.name}", steps, "step") as bar:
            for step in range(steps):
                ours.param_groups[0]["lr"] = self.rate * (1 - step / steps)
                network.zero_grad()
                for clean, items in self.lessons(job, step):
                    made = _applied(network, clean, job)
                    doubt = (network.critic(made) - 1).square().mean()
                    loss = self.realism_weight * doubt + self.distortion(made, clean)
                    loss = loss - job.gain(made, items, step) / len(clean)
                    loss.backward(inputs=[*network.generator.parameters()])
                    real, fake = network.critic(torch.cat([clean, made.detach()])).chunk(2)
                    ((real - 1).square().mean() + fake.square().mean()).backward()
                ours.step()
                theirs.step()
                bar.update()
        state = grouped("network", network.state_dict())
        finite = all(each.isfinite().all() for each in state.values())
        require(finite, f"The training diverged at rate={self.rate:g}. Lower it.")
        return state


@dataclass(frozen=True)
class Generate(Prepared):
    takes_steps, inherits = False, ("eps", "norm")

    def __call__(self, job: Job) -> Iterator[Tensor]:
        shape = self.trained.record["generator"]
        network = loaded(lambda: _perturber(shape), self.state(job, "network"))
        for clean, _ in job.groups():
            ball = job.form.ball(job.request, clean)
            yield from ball.round(ball.project(_applied(network, clean, job), clean), clean)


def _perturber(shape: dict[str, float]) -> Perturber:
    return Perturber(int(shape["width"]), int(shape["fold"]), int(shape["scales"]), shape["share"])


def _applied(network: Callable[[Tensor], Tensor], clean: Tensor, job: Job) -> Tensor:
    ball = job.form.ball(job.request, clean)
    radius = ball.per_pixel(ball.eps, clean)
    return perturbed(clean, radius * network(clean), radius)
