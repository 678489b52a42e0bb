import torch.nn.functional as F
from hypothesis import given
from hypothesis import strategies as st

from tests import tiny
from tests.attacks.by_hand import (
    IMAGES,
    LABELS,
    assert_same,
    attack,
    gradient_of,
    stepped,
)

TARGETS = (LABELS + 1) % tiny.CLASSES


def test_logit_follows_the_target_s_own_weights_on_a_linear_model():
    model = tiny.linear()
    weights = model[1].weight.detach()[TARGETS].view_as(IMAGES)
    assert_same(
        attack("logit", model, target=TARGETS, steps=8),
        stepped(IMAGES, weights),
        attack("ifgsm", model, target=TARGETS, steps=8),
    )


@given(confidence=st.sampled_from([1.0, 10.0, 100.0]), seed=st.integers(0, 3))
def test_cross_entropy_keeps_its_exact_direction_on_a_confident_model(confidence, seed):
    model = tiny.smooth(seed)
    for parameter in model[-1].parameters():
        parameter.data *= confidence
    labels = tiny.answers(model, IMAGES)
    result = attack("fgsm", model, labels)

    def log_odds_against(x):
        logits = model.double()(x)
        rivals = logits.masked_fill(F.one_hot(labels, tiny.CLASSES).bool(), -float("inf"))
        return rivals.logsumexp(1) - logits[range(len(x)), labels]

    assert_same(result, stepped(IMAGES, gradient_of(log_odds_against, IMAGES.double()).float()))
