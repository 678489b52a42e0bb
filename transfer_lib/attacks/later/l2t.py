"""Learning to transform: chains of two changes, from a policy that learns during the attack."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
import torch.nn.functional as F
from numpy.random import Generator
from torch import Tensor

from transfer_lib.attacks.inputs._pools import as_pool, strangers
from transfer_lib.attacks.later import _operators as change
from transfer_lib.attacks.optimisers.mi import Momentum
from transfer_lib.core.resampling import pixel_centres, warped
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.gradient import through
from transfer_lib.engine.parts import Estimator, Gradient, Schedule, at_least, sample_count
from transfer_lib.engine.recipe import Method

_LINKS = 2
_NOISE = 16 / 255
_DROP_RATES = ("1", "12", "123", "1234", "12345", "2345", "1345", "1245", "1235", "1234")  # tenths


def _turned(degrees: int, image: Tensor, rng: Generator) -> Tensor:
    return change.rotated(degrees / 2 ** int(rng.integers(5)), image, rng)


def _halved(most: int, image: Tensor, rng: Generator) -> Tensor:
    return image * 0.5 ** int(rng.integers(most))


def _mixed(strength: float, partner: Tensor, image: Tensor, rng: Generator) -> Tensor:
    return _halved(3, image + strength * partner, rng)


def _dropped(rates: str, image: Tensor, rng: Generator) -> Tensor:
    return image * (change.uniform_like(image, rng) >= int(rates[rng.integers(len(rates))]) / 10)


def _masked(blocks: int, image: Tensor, rng: Generator) -> Tensor:
    x, y = ((pixel_centres(image) + 1) * blocks / 2).floor().unbind(-1)
    return image * ((x != int(rng.integers(blocks))) | (y != int(rng.integers(blocks))))


def _filtered(rho: float, image: Tensor, rng: Generator) -> Tensor:
    noise = _NOISE * change.noise_for(image, rng).normal_like(image)
    factors = 1 + rho * (2 * change.uniform_like(image, rng) - 1)
    return change.with_spectrum_scaled(image + noise, factors)


def _cropped(least: float, image: Tensor, rng: Generator) -> Tensor:
    share = least + (1 - least) * int(rng.integers(1, 6)) / 5
    return warped(image, share * pixel_centres(image)[None])


def _nudged(most: float, image: Tensor, rng: Generator) -> Tensor:
    pixels = round(most * int(rng.integers(1, 6)) / 5)
    return F.pad(image, (pixels, -pixels, pixels, -pixels))


def operators(partner: Tensor) -> list[change.Operator]:
    """Where the authors' operator makes several copies, ours makes one of them at random."""
    return [
        change.unchanged,
        *(partial(_turned, degrees) for degrees in range(30, 301, 30)),
        *(partial(_halved, most) for most in range(1, 11)),
        *(partial(change.shrunk, 1.1 + 0.05 * n) for n in range(10)),
        *(partial(change.shuffled, blocks, 0, 0) for blocks in range(3, 13)),
        *(partial(_mixed, strength, partner) for strength in (0.2, 0.4) * 5),
        *(partial(_dropped, rates) for rates in _DROP_RATES),
        *(partial(_masked, blocks) for blocks in range(2, 12)),
        *(partial(_filtered, tenths / 10) for tenths in range(1, 10)),
        *(partial(_cropped, tenths / 10) for tenths in range(1, 10)),
        *(partial(_nudged, 0.5 + 0.05 * n) for n in range(9)),
    ]


@dataclass(frozen=True)
class LearnedChains(Estimator):
    pictorial = True

    chains: int = sample_count(3, fewest=1)
    samples: int = sample_count(30, fewest=1)  # of each chain
    policy_rate: float = 0.01
    pool: Any = None  # partners to mix in, as for admix

    def __post_init__(self) -> None:
        at_least(self, chains=1, samples=1, policy_rate=0)
        object.__setattr__(self, "pool", as_pool(self.pool))

    def extra_passes(self, steps: int, copies: int, surrogates: int) -> float:
        return steps * (self.chains * self.samples - 1) * copies * surrogates

    def __call__(self, point: Tensor, gradient: Gradient, batch: Batch) -> Tensor:
        menus = [operators(each) for each in strangers(self.pool, batch, "partners").split(1)]
        count, draws = len(menus[0]), batch.draws("l2t")
        generators = draws.on_host(lambda rng: rng)
        policy = batch.memory.get("policy", point.new_zeros(len(point), count)).requires_grad_()
        leaf, total, gains = point.detach().requires_grad_(), torch.zeros_like(point), []
        for _ in range(self.chains):
            drawn = [rng.integers(count, size=_LINKS).tolist() for rng in generators]
            shares = policy.softmax(1)
            chance = torch.stack(
                [row[a] * row[b] for row, (a, b) in zip(shares, drawn, strict=True)]
            )
            for _ in range(self.samples):
                seen = [
                    change.chained([menu[each] for each in links], image, rng)
                    for menu, links, image, rng in zip(
                        menus, drawn, leaf.split(1), generators, strict=True
                    )
                ]
                weight = chance.detach()[:, None, None, None] * count**_LINKS
                total += weight * through(gradient, torch.cat(seen), leaf)
                gains.append(chance * batch.scores)
        (ascent,) = torch.autograd.grad(torch.stack(gains).mean(0).sum(), policy)
        batch.memory["policy"] = policy.detach() + self.policy_rate * ascent.nan_to_num(0, 0, 0)
        return total / len(gains)


METHOD = Method(
    id="l2t",
    name="Learning to transform",
    parts=(LearnedChains(), Momentum(), Schedule()),
    section="later",
    paper="Zhu et al. 2024, arXiv 2405.14077",
    note="The 98 operators are TransferAttack's. There a chain makes up to 225 copies; ours makes "
    "`samples`, so that its cost can be planned. Each image has its own policy. Chains are drawn "
    "evenly and weighted by their probability, which has the same mean and spares a GPU the wait.",
    erratum="At TransferAttack's rate of 0.01, the policy stays uniform to within 0.1%.",
)
