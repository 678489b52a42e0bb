"""A user's own methods, from public names alone. Three very different ones try the seams."""

from dataclasses import dataclass

import pytest
import torch
from torch import nn

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import EPS, IMAGES, MODEL, assert_same, attack, stepped


@dataclass(frozen=True)
class VarianceReduced(tl.Estimator):
    """SVRE's inner loop, visiting the surrogates in turn."""

    inner_steps: int = tl.sample_count(4, fewest=1)

    def extra_passes(self, steps, copies, surrogates):
        return steps * copies * 2 * self.inner_steps

    def __call__(self, point, gradient, batch):
        whole, inner, momentum = gradient(point), point, 0
        for step in range(self.inner_steps):
            member = step % len(batch.surrogates)
            momentum = momentum + gradient(inner, member) - gradient(point, member) + whole
            moved = inner + batch.step_size * batch.constraint.steepest(momentum)
            inner = batch.constraint.project(moved, batch.clean)
        return momentum


@dataclass(frozen=True)
class WorstNearby(tl.Probe):
    """RAP's reverse perturbation, in one step."""

    radius: float = 1.0

    def extra_passes(self, steps, copies, surrogates):
        return steps * copies * surrogates

    def __call__(self, point, gradient, batch):
        return point - self.radius * batch.constraint.eps * gradient(point).sign()


@dataclass(frozen=True)
class Generated(tl.Start):
    generator: nn.Module

    def __call__(self, batch):
        return batch.clean + self.generator(batch.clean).sign()


def test_an_estimator_can_visit_single_surrogates_within_a_budget():
    models, svre = [MODEL, tiny.smooth(1)], tl.method("mi") + VarianceReduced()
    assert_same(attack(svre, models, inner_steps=1), attack("mi", models), attack(svre, models))
    record = tl.record_of(attack(svre, models, budget=60))
    assert (record["passes"], record["settings"]["inner_steps"]) == (60, 2)


def test_a_probe_can_spend_gradients_and_join_any_recipe():
    rap = tl.method("dim") + tl.method("mi") + WorstNearby()
    assert_same(attack(rap, radius=0, probability=0), attack("mi"), attack(rap, probability=0))
    assert tl.record_of(attack(rap))["passes"] == 20


def test_a_generator_shares_the_constraint_and_the_record():
    generator = nn.Conv2d(3, 3, 1)
    method = tl.Method("generated", (Generated(generator), tl.Schedule(0, fixed=True)))
    result = attack(method)
    assert_same(result, stepped(IMAGES, generator(IMAGES).detach(), EPS))
    assert tl.evaluate(result, IMAGES, MODEL)["passes"].item() == 0


def test_a_registered_method_joins_by_its_id(monkeypatch):
    monkeypatch.setattr("transfer_lib.registry._registered", {})
    mine = tl.register(tl.Method("mine", (WorstNearby(),)))
    assert tl.methods()[-1] == mine
    assert torch.equal(attack("mine+mi"), attack(mine + tl.method("mi")))
    for taken in ("mi", "mine"):
        with pytest.raises(tl.InputError, match="already"):
            tl.register(tl.Method(taken, ()))
