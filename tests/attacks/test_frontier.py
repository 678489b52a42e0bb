"""The methods of survey section 6."""

import string
from functools import partial

import pytest
import torch
import torch.nn.functional as F
import transformers
from tokenizers import Tokenizer, models, pre_tokenizers

import transfer_lib as tl
from tests import tiny
from tests.attacks.by_hand import EPS, IMAGES, LABELS, MODEL, PLAIN, assert_same, attack, seen_by
from transfer_lib.attacks.frontier import flow_uap, sga
from transfer_lib.checking.specimens import unusual
from transfer_lib.engine.surrogate import Surrogate
from transfer_lib.modalities.matchers import open_matcher
from transfer_lib.models.tuning import tune
from transfer_lib.models.unusual import STAND_INS, CapsuleNetwork, SpikingNetwork, spikes, squashed


def test_vote_is_pgd_on_the_mean_of_the_votes():
    model, unrouted = unusual(CapsuleNetwork), unusual(CapsuleNetwork)
    for each in (model, unrouted):
        each.ballots.data *= 5  # weak votes would never agree enough to be routed
    unrouted.routing.register_forward_hook(lambda _, x, __: squashed(x[0].mean(1)))
    assert_same(attack("vote", model), attack("pgd", unrouted), attack("pgd", model), 0.99)
    with pytest.raises(tl.InputError, match="Name one in routing="):
        attack("vote")


@pytest.mark.parametrize("stand_in", STAND_INS)
def test_a_spike_is_a_step_whose_stand_in_has_area_one(stand_in):
    excess = torch.linspace(-100, 100, 20_000).requires_grad_()
    fired = spikes(excess, stand_in, 2)
    assert torch.equal(fired, (excess > 0).float())
    assert torch.autograd.grad(fired.sum(), excess)[0].sum() * 0.01 == pytest.approx(1, abs=0.01)


def test_spiking_attacks_a_network_whose_own_spikes_pass_no_gradient():
    model, hard = unusual(SpikingNetwork), unusual(SpikingNetwork)
    hard.spike.forward = lambda excess: (excess > 0) + 0 * excess
    with pytest.warns(tl.StalledWarning):
        attack("pgd", hard)
    other = attack("spiking", hard, stand_in="triangle", width=0.2)
    assert_same(attack("spiking", hard), attack("pgd", model), other)


def test_ga_stops_each_image_at_the_first_stage_that_fools_its_judge():
    def levels(doubt):
        made = attack("ga", [tiny.smooth(), MODEL], stages=4, steps=32, doubt=doubt)
        belief = MODEL(made).softmax(1)[range(4), LABELS]
        return ((made - IMAGES).abs().amax((1, 2, 3)) * 255).round(), belief

    assert levels(1)[0].tolist() == [4] * 4
    assert levels(0)[0].tolist() == [16] * 4
    doubt = levels(0)[1].max().item() * 1.5
    reached, belief = levels(doubt)
    assert reached.max() > 4
    assert reached.min() < 16
    assert (belief[reached < 16] < 1.05 * doubt).all()


@pytest.mark.parametrize("budget", [4, 7, 10, 20])
def test_ga_reaches_its_whole_ball_on_a_small_budget(budget):
    made = attack("ga", [tiny.smooth(), MODEL], budget=budget, doubt=0)
    assert ((made - IMAGES).abs().amax((1, 2, 3)) * 255).round().tolist() == [16] * 4


def test_ga_attacks_all_but_its_judge_and_forgets_its_momentum_between_stages():
    run = partial(attack, "ga", stages=3, steps=3, doubt=0)
    made = run([MODEL, tiny.smooth(1)])
    assert torch.equal(made, run([MODEL, tiny.smooth(2)], decay=0))
    assert not torch.equal(made, run([tiny.smooth(2), tiny.smooth(1)]))
    assert not torch.equal(*(run([MODEL] * 2, steps=6, decay=each) for each in (0, 1)))


def test_sga_s_views_are_the_image_and_noisy_copies_that_lost_detail():
    views = tl.method("ifgsm") + sga.NoisyScales(scales=(1, 0.5, 1.5), noise=0.2)
    same, small, large = torch.cat(seen_by(views, steps=1)).chunk(3)
    assert torch.equal(same, IMAGES)
    assert 0.03 < (small - IMAGES).std() < 0.75 * (large - IMAGES).std()


def test_deepfool_lands_just_past_the_nearest_boundary_of_a_linear_model():
    model, image = tiny.linear(), IMAGES[:1]
    logits, weights = model(image)[0].detach(), model[1].weight.detach()
    answer = int(logits.argmax())
    nearest = (
        ((logits[answer] - logits) / (weights - weights[answer]).norm(dim=1)).nan_to_num(9).min()
    )
    surrogate = Surrogate(tune(tl.load_model(model), image, "float32"))
    move = tl.method("uap").training.deepfool(surrogate, image, answer)
    assert move.norm() == pytest.approx(1.02 * float(nearest), abs=1e-3)
    assert model(image + move).argmax() != answer


def test_one_pattern_fools_more_photos_than_noise_and_one_flow_too(tmp_path):
    photos, model = tiny.images(24), tiny.linear()

    def changed(images):
        return (tiny.answers(model, images) != tiny.answers(model, photos)).float().mean()

    trained = tl.train("uap", model, photos, eps=EPS, epochs=3, **PLAIN)
    made = attack("uap", model, None, photos, trained=trained)
    assert changed(made) > changed(attack("noise", model, None, photos)) + 0.3
    inside = ((photos > EPS) & (photos < 1 - EPS))[:2].all(0)
    assert (made - photos)[:2].diff(dim=0)[0][inside].abs().max() < 1e-6

    small = {"width": 4, "blocks": 1, "batch_size": 12, "tau": 0.3} | PLAIN
    idle, learned = (tl.train("flow_uap", model, photos, rate=r, **small) for r in (0, 0.02))
    learned.save(tmp_path / "flow.safetensors")
    apply = tl.method("flow_uap").own_call
    assert (
        changed(apply(tmp_path / "flow.safetensors", photos)) > changed(apply(idle, photos)) + 0.2
    )
    assert flow_uap.roughness(learned.tensors["fields/flow"]) == pytest.approx(0.3)
    assert apply(learned, tiny.images(2, (20, 45))).shape == (2, 3, 20, 45)
    with pytest.raises(tl.InputError, match="trained for uap"):
        apply(trained, photos)


def test_a_flow_of_one_pixel_shifts_the_image_and_holds_its_edge():
    flow = torch.zeros(1, 2, 32, 32)
    flow[:, 0] = 1
    expected = F.pad(IMAGES[..., 1:], (0, 1, 0, 0), "replicate")
    torch.testing.assert_close(flow_uap.moved(IMAGES, flow, 0 * IMAGES[:1]), expected)


@pytest.fixture(params=["CLIP", "Siglip"])
def matcher(request, tmp_path):
    words = {word: number for number, word in enumerate(["_", *string.ascii_lowercase])}
    tokenizer = Tokenizer(models.WordLevel(words, "_"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1}
    sizes["num_attention_heads"] = 2
    text = {"vocab_size": 27, "max_position_embeddings": 6, "bos_token_id": 0, "eos_token_id": 0}
    config = getattr(transformers, f"{request.param}Config")(
        text_config=sizes | text | {"pad_token_id": 0},
        vision_config=sizes | {"image_size": 32, "patch_size": 8},
    )
    with tiny.seeded(0):
        transformers.AutoModel.from_config(config).save_pretrained(tmp_path)
    transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token="_").save_pretrained(
        tmp_path
    )
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(tmp_path)
    return tmp_path


def test_sga_lowers_the_match_by_the_image_and_further_by_one_word(matcher):
    captions = [["b c d", "c e"], ["e f"], ["g b"], ["h"]]
    options = {"synonyms": dict.fromkeys("bcdefg", "pqrs"), "eps": 8 / 255, "precision": "float32"}
    guide = tl.method("sga").own_call
    made, reworded = guide(matcher, IMAGES, captions, **options)
    model = open_matcher(matcher)

    def match(images, texts):
        pairs = zip(model.look(images, torch.device("cpu")), texts, strict=True)
        return torch.stack([(model.read(own) @ vector).mean() for vector, own in pairs])

    assert (made - IMAGES).abs().max() == pytest.approx(8 / 255)
    noisy = attack("noise", eps=8 / 255)
    assert (
        match(made, reworded).mean() < match(made, captions).mean() < match(noisy, captions).mean()
    )
    for old, new in zip(sum(captions, []), sum(reworded, []), strict=True):  # noqa: RUF017
        assert sum(a != b for a, b in zip(old.split(), new.split(), strict=True)) <= 1
    assert guide(model, IMAGES, captions, candidates=0, **options)[1] == captions
    with pytest.raises(tl.InputError, match="a list of one caption or more"):
        guide(model, IMAGES, ["b", "c", "d", "e"])
