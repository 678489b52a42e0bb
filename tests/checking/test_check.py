"""Each contract can fail: a careless method breaks it, and is told so."""

import random
from dataclasses import dataclass
from pathlib import Path

import pytest
import torch
import torch.nn.functional as F

import transfer_lib as tl
from tests.desk import invoke
from transfer_lib.checking import contracts
from transfer_lib.checking.cases import case


def part(kind, call, **fields):
    body = {"__call__": call, "__annotations__": dict.fromkeys(fields, object), **fields}
    return dataclass(frozen=True)(type("Careless", (kind,), body))()


def view(change, **fields):
    return part(tl.View, lambda self, images, copy, batch: change(images, batch), **fields)


def objective(score):
    return part(tl.Objective, lambda self, outputs, batch: score(outputs.logits, batch))


def step(move):
    return part(tl.Step, lambda self, direction, batch: move(direction, batch))


def hoard(images, batch):
    batch.memory.setdefault("kept", []).append(images.detach().repeat(20, 1, 1, 1))
    return images


def peek(images, batch):
    for _ in range(2):
        batch.surrogates[0].model(images)
    return images


def only_in_bfloat16(direction, batch):
    return direction.sign() * (-1 if batch.surrogates[0].tuned.dtype == torch.bfloat16 else 1)


def trust_the_stored_weights(direction, batch):
    return direction.sign() * (int(batch.surrogates[0].tuned.identity["weights"], 16) % 997) / 1e5


CARELESS = {
    contracts.inside_the_ball: step(lambda direction, _: 0 * direction),
    contracts.follows_eps: step(lambda direction, _: direction.sign() / 255),
    contracts.repeats: view(lambda images, _: images + random.random()),
    contracts.ignores_its_batch: view(lambda images, _: images + torch.rand_like(images)),
    contracts.leaves_no_trace: view(lambda images, _: images + 0 * random.random()),
    contracts.keeps_its_budget: part(tl.Estimator, lambda _, at, slope, batch: slope([at, at])),
    contracts.hides_no_cost: view(peek),
    contracts.memory_is_flat: view(hoard),
    contracts.lowers_the_label: objective(lambda logits, batch: batch.interest_logit(logits)),
    contracts.raises_the_target: objective(lambda logits, batch: -batch.interest_logit(logits)),
    contracts.reports_a_stall: part(tl.Estimator, lambda _, at, slope, batch: slope(at) + 1e-9),
    contracts.moves_a_sure_model: objective(lambda x, b: -b.interest_logit(x.softmax(1))),
    contracts.takes_half_precision: step(trust_the_stored_weights),
    contracts.runs_in_bfloat16: step(only_in_bfloat16),
    contracts.takes_any_size: view(lambda images, _: images + images.mT),
    contracts.is_recorded: part(
        tl.View, lambda self, x, *_: x.flip(3) if callable(self.how) else x, how=print
    ),
    contracts.suits_a_gpu: view(lambda images, _: F.interpolate(images, 24, mode="bicubic")),
}


@pytest.mark.filterwarnings("ignore::transfer_lib.core.errors.StalledWarning")
@pytest.mark.parametrize("contract", contracts.CONTRACTS, ids=lambda each: each.test.__name__)
def test_a_careless_method_breaks_the_contract(contract):
    fault = RuntimeError if contract.test is contracts.takes_any_size else AssertionError
    with pytest.raises(fault):
        contract.test(case(tl.Method("careless", (CARELESS[contract.test],))))


def test_a_direction_that_is_normalised_over_the_batch_breaks_the_contract():
    careless = step(lambda direction, _: direction / direction.abs().mean())
    with pytest.raises(AssertionError, match="Reduce over each image alone"):
        contracts.ignores_its_batch(case(tl.Method("careless", (careless,))))


def test_the_command_passes_a_careful_file_and_says_what_to_mend_in_another(desk):
    assert "jitter keeps 17 of 17" in invoke("check", "mine.py")
    source = Path("mine.py").read_text().replace('batch.draws("jitter").normal_like', "noise")
    Path("mine.py").write_text(source + "from torch import randn_like as noise\n")
    printed = invoke("check", "mine.py", status=3)
    assert all(each in printed for each in ("16 of 17", "FAIL  An image's result", "batch.draws"))
    Path("mine.py").write_text(source + "def broken(:\n")
    assert "mine.py, line 15" in invoke("check", "mine.py", status=1)


def test_a_method_that_leaves_a_named_model_s_copy_changed_breaks_the_contract():
    def wear(images, batch):
        batch.surrogates[0].model.mean += 0.01
        return images

    with pytest.raises(AssertionError, match="Two runs differ"):
        contracts.repeats(case(tl.Method("careless", (view(wear),))))
