"""Trained generators, as tl.attack and tl.evaluate meet them."""

from dataclasses import replace

import pytest
import torch

import transfer_lib as tl
from tests import tiny
from tests.generators.lessons import OPTIONS
from transfer_lib.checking.cases import PHOTOS, brief_training
from transfer_lib.figures.rates import leaderboard

IMAGES = 0.2 + 0.6 * tiny.images()
IMAGES = (IMAGES * 255).round() / 255
LABELS = torch.full((4,), 9)


def run(name, training=None, images=IMAGES, labels=LABELS, **options):
    trained = brief_training(tl.method(name.partition("+")[0]), tiny.resnet(), **(training or {}))
    return tl.attack(
        name, tiny.resnet(), images, labels, **{"trained": trained} | OPTIONS | options
    )


@pytest.mark.parametrize("name", ["gap_universal", "guap"])
def test_a_universal_generator_gives_every_image_one_perturbation(name):
    changes = ((run(name) - IMAGES) * 255).round()
    assert (changes == changes[0]).all()
    assert changes.any()


@pytest.mark.parametrize(
    ("name", "training"),
    [
        *((name, {}) for name in ("cgsp", "man", "gappp", "cag", "gap")),
        ("cgsp", {"subset_size": 2}),
    ],
)
def test_each_image_of_a_mixed_batch_gets_its_own_target_s_result(name, training):
    training = training | {"targets": [5, 0, 2], "epochs": 3, "rate": 0.01}
    targets = [2, 5, 0, 5]
    mixed, alone = (
        run(name, training, target=targets),
        {t: run(name, training, target=t) for t in targets},
    )
    expected = torch.stack([alone[target][row] for row, target in enumerate(targets)])
    assert tiny.agreement(mixed, expected) > 0.99
    assert tiny.agreement(alone[2], alone[5]) < 0.98


@pytest.mark.parametrize(
    ("name", "training", "options", "cause"),
    [
        ("cgsp", {}, {"target": 7}, "cannot aim at class 7, only at 0, 1"),
        ("cda", {}, {"target": 7}, "weights are untargeted"),
        ("cda", {"targets": 3}, {}, "aim at class 3. Give target="),
        ("cda", {}, {"smooth": "false"}, "True or False"),
        ("cda", {}, {"steps": 3}, "always takes 0"),
        ("cda+pgd", {}, {}, "both set the starting point"),
        ("cgattack+mi", {}, {"victim": tiny.resnet(1)}, "Use cgattack alone"),
        ("cgattack", {}, {"victim": tiny.resnet(classes=11)}, "surrogate's classes"),
    ],
)
def test_what_the_weights_cannot_do_is_refused(name, training, options, cause):
    with pytest.raises(tl.InputError, match=cause):
        run(name, training, **options)


def test_weights_that_do_not_fit_their_settings_are_refused():
    trained = brief_training(tl.method("cda"), tiny.resnet())
    record = trained.record | {"settings": trained.record["settings"] | {"width": 5}}
    with pytest.raises(tl.InputError, match="do not fit"):
        run("cda", trained=replace(trained, record=record))


def test_ada_s_code_follows_the_seed_and_smoothing_is_a_choice_at_attack_time():
    assert torch.equal(run("ada", seed=1), run("ada", seed=1))
    assert not torch.equal(run("ada", seed=1), run("ada", seed=2))
    assert not torch.equal(run("cda", smooth=True), run("cda"))


def test_a_generator_costs_no_passes_and_can_start_an_iterative_attack():
    start, longer = run("cda", budget=50), run("cda+ifgsm", steps=1, step_size=1 / 255)
    assert [tl.record_of(each)["passes"] for each in (start, longer)] == [0, 1]
    levels = (255 * (longer - start)).round().abs()
    assert 1 <= levels.max() <= 2  # a start half-way between two levels rounds to the even one


@pytest.mark.parametrize(("name", "target"), [("cda", None), ("cgattack", None), ("m3d", 1)])
def test_every_surrogate_of_a_training_is_white_box(name, target):
    pair = [tiny.resnet(), tiny.resnet(1)]
    aims = {} if target is None else {"targets": target}
    trained = tl.train(name, pair, PHOTOS, epochs=1, width=2, **aims, **OPTIONS)
    with pytest.raises(tl.InputError, match="ResNet and ResNet"):
        run(name, trained=trained, target=target)
    made = tl.attack(name, pair, IMAGES, LABELS, trained=trained, target=target, **OPTIONS)
    table = tl.evaluate(made, IMAGES, [*pair, tiny.resnet(2)], check_labels=False)
    assert table["white_box"].tolist() == [True, True, False]


class Counting(torch.nn.Sequential):
    asked = 0

    def forward(self, images):
        Counting.asked += len(images)
        return super().forward(images)


@pytest.mark.parametrize("queries", [1, 7, 30])
def test_cgattack_counts_its_queries_and_never_passes_its_budget(queries):
    victim = Counting(tiny.resnet(1))
    victim[0].fc.bias.data[9] += 100  # it is never fooled
    Counting.asked = 0
    made = run("cgattack", victim=victim, queries=queries, population=4)
    assert tl.record_of(made)["queries"] == [queries] * 4
    assert Counting.asked == 4 * queries + 4  # and the probes that tuning makes of its copy


def test_cgattack_stops_at_the_first_success_and_is_reported_apart():
    victim, images = tiny.resnet(1), tiny.images(8)
    options = {"images": images, "labels": tiny.answers(victim, images), "eps": 32 / 255}
    drawn, searched = (
        run("cgattack", **options),
        run("cgattack", victim=victim, queries=81, **options),
    )
    spent = torch.tensor(tl.record_of(searched)["queries"])
    at_once, fooled = (
        tiny.answers(victim, each) != options["labels"] for each in (drawn, searched)
    )
    assert torch.equal(spent == 1, at_once)
    assert fooled[spent < 81].all()
    assert fooled.sum() > at_once.sum()

    victims = {"queried": victim, "other": tiny.resnet(2)}
    results = tl.score({"drawn": drawn, "searched": searched}, images, victims, check_labels=False)
    assert results.table()["white_box"].tolist() == [False, False, True, False]
    assert results.means()["queries"].tolist() == [0, spent.float().mean()]
    assert leaderboard(results).content == leaderboard(results.only(["drawn"])).content
    part = tl.score(searched[2:4], images[2:4], victims, check_labels=False)
    assert part.records["cgattack"]["queries"] == spent[2:4].tolist()
