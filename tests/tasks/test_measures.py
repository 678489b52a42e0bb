"""The measures on cases worked by hand, and what the stored studies must show."""

from pathlib import Path

import pytest
import torch
from torch import nn

import transfer_lib as tl
from transfer_lib.evaluation.findings import Findings
from transfer_lib.tasks.detection import mean_average_precision
from transfer_lib.tasks.segmentation import mean_iou

STUDIES = Path(__file__).parents[2] / "reports/quick/studies"
LEFT, RIGHT = [0, 0, 0.4, 1], [0.6, 0, 1, 1]


def test_map_averages_over_classes_and_ignores_crowds():
    truths = [tl.Objects([LEFT], "a", crowds=tl.Objects([RIGHT], "a")), tl.Objects([LEFT], "b")]
    found = [
        tl.Objects([RIGHT, LEFT], "aa", torch.tensor([0.9, 0.8])),
        tl.Objects([RIGHT, LEFT, LEFT], "bbc", torch.tensor([0.9, 0.8, 0.7])),
    ]
    assert mean_average_precision(truths, found) == pytest.approx((0.75, 0.5, 1, 2))
    assert mean_average_precision(truths, [tl.Objects([], (), torch.empty(0))] * 2).value == 0


def test_miou_pools_pixels_and_skips_ignored_ones():
    truths = [torch.tensor([[0, 0, 1, 255]]), torch.tensor([[1, 1]])]
    found = [torch.tensor([[0, 1, 1, 2]]), torch.tensor([[1, 0]])]
    assert mean_iou(truths, found).value == pytest.approx((1 / 3 + 2 / 4) / 2)


def test_retrieval_ranks_by_cosine_and_matches_identities_by_name():
    def colours(*rows):
        return [torch.tensor(row)[:, None, None] for row in rows]

    gallery = tl.Examples(
        colours([1.0, 0, 0], [0.0, 1, 0], [0.0, 0, 1]), [0, 1, 2], classes=("r", "g", "b")
    )
    clean = tl.Examples(colours([0.0, 1, 0.2], [0.0, 0.2, 1]), ["g", "b"])
    attacked = tl.Examples(colours([0.9, 0.5, 1], [0.0, 0.2, 1]))
    table = tl.retrieval.evaluate(attacked, clean, nn.Flatten(), gallery=gallery).set_index(
        "measure"
    )
    assert table.loc["recall@1", ["clean", "attacked"]].tolist() == [1, 0.5]
    assert table.loc["mAP", "attacked"] == pytest.approx((1 / 3 + 1) / 2)


def test_the_word_error_rate_pools_words_and_ignores_case_and_stops():
    class Says(nn.Module):
        def forward(self, sound):
            return torch.eye(3)[[1, 0, 1, 2]].expand(len(sound), -1, -1) + 0 * sound[:, :1, None]

    model = tl.speech.model(Says(), vocabulary=["<blank>", "yes", "no"])
    data = tl.Examples([torch.full((2000,), 0.1)] * 2, ["Yes, yes... NO!", "no"])
    assert tl.speech.evaluate(data, data, model)["attacked"][0] == 2 / 4


# For each method: its study, part, attack and measure.
WHITE_BOX = {
    "tog": ("scenes", "hiding", "tog", "mAP@0.5"),
    "tog on DETR": ("photos", "hiding", "tog", "mAP@0.5"),
    "uea": ("scenes", "hiding", "uea", "mAP@0.5"),
    "tsea": ("scenes", "hiding", "tsea", "mAP@0.5"),
    "context": ("scenes", "planning", "context, 3 helpers", "on target"),
    "zqa": ("scenes", "planning", "zqa", "on target, and passes"),
    "dynamic_scaling": ("masks", "steps", "dynamic_scaling, 50 steps", "mIoU"),
    "seg_uap": ("masks", "universal", "seg_uap, one map", "pixels on target"),
    "seg_uap, hiding": ("masks", "universal", "seg_uap, hiding", "pixels hidden"),
    "nag": ("search", "hashing", "nag", "target first"),
    "hag": ("search", "hashing", "hag", "recall@1"),
    "tma": ("search", "matching", "tma, histogram", "target first"),
    "misrank": ("search", "re-identification", "misrank", "mAP"),
    "advpc": ("clouds", "points", "advpc, 0.1", "fooled"),
    "adv_texture": ("surfaces", "textures", "adv_texture, one model", "fooled"),
    "adv_attribute": ("faces", "impersonation", "adv_attribute", "accepted as the target"),
    "tt": ("motion", "video", "tt", "fooled"),
    "i2v": ("motion", "image models", "i2v", "fooled"),
    "dynamic_cues": ("motion", "from images", "dynamic_cues+mi", "fooled"),
    "pwws": ("sentences", "product: pretrained", "pwws", "fooled"),
    "genetic_ensemble": ("sentences", "product: ensembles", "genetic_ensemble", "fooled"),
    "word_rules": ("sentences", "product: ensembles", "word_rules", "fooled"),
    "extract_transfer": ("extraction", "copy", "96 queries", "fooled"),
    "topic_attack": ("themes", "topics", "one model, 0.05", "in the top 3"),
    "asr_pgd": ("transcripts", "speech", "targeted, 20 dB", "letters off the target"),
    "asr_factors": ("listeners", "factors", "base", "exactly the target"),
    **{name: ("across", "classification", name, "fooled") for name in ("nrdm", "dr", "cda")},
}


@pytest.mark.parametrize("name", WHITE_BOX)
def test_the_stored_white_box_result_is_beyond_its_noise_control(name):
    study, part, attack, measure = WHITE_BOX[name]
    rows = Findings.load(STUDIES / study).rows(part, measure)
    row = rows[(rows["attack"] == attack) & rows["white_box"]].iloc[0]
    if row["attacked"] < row["clean"]:
        assert row["attacked_high"] < row["noise_low"]
    else:
        assert row["attacked_low"] > row["noise_high"]


def test_every_method_of_section_5_is_in_that_list():
    assert {each.id for each in tl.methods() if each.section.startswith("5")} <= WHITE_BOX.keys()
