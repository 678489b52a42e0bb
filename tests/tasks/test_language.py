"""Each method for text, topics and speech, on a case whose answer is known."""

import copy
from itertools import combinations

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

import transfer_lib as tl
from benchmarks.task_cases import task_cases
from transfer_lib.attacks.language._typos import typos
from transfer_lib.attacks.language.asr_factors import DESIGNS
from transfer_lib.attacks.language.extract_transfer import extracted
from transfer_lib.modalities.candidates import ENCODER, candidates_for
from transfer_lib.modalities.readers import Asked
from transfer_lib.modalities.selection import genetic, greedy
from transfer_lib.modalities.swaps import Sentence
from transfer_lib.modalities.topic_models import TopicModel

CPU = torch.device("cpu")
WEIGHTS = {"good": 3, "fine": 1, "okay": -2, "nice": 1, "neat": 0.5, "film": 0, "flick": -0.1}
SWAPS = {"good": ["fine", "okay"], "nice": ["neat"], "film": ["flick"]}


def adding(asked):
    def probabilities(texts):
        asked.append(list(texts))
        scores = torch.tensor(
            [float(sum(WEIGHTS.get(w, 0) for w in Sentence(t).words)) for t in texts]
        )
        return torch.stack([-scores, scores], 1).softmax(1)

    return probabilities


def test_pwws_takes_the_best_swap_of_the_word_that_matters_and_stops_at_the_flip():
    asked, data = [], tl.Examples(["Nice film, GOOD!", "okay film", "?!"], [1, 1, 0])
    with pytest.warns(tl.StalledWarning, match="No word had a candidate for 2"):
        made = tl.text.attack("pwws", adding(asked), data, synonyms=SWAPS, share=1)
    assert list(made.inputs) == ["Nice film, OKAY!", "okay film", "?!"]
    texts = [text for batch in asked for text in batch]
    assert len(texts) == len(set(texts)) == round(2 * 3 * made.record["passes"])
    assert len(asked) <= 5


@given(st.text(max_size=40), st.data())
def test_a_swap_keeps_everything_else(text, data):
    sentence = Sentence(text)
    assert sentence.swapped({}) == text
    if sentence.words:
        place = data.draw(st.integers(0, len(sentence.words) - 1))
        start, end = sentence.spans()[place]
        assert sentence.swapped({place: "zq"}).lower() == (text[:start] + "zq" + text[end:]).lower()


def test_word_rules_are_by_class_and_ask_no_model():
    asked = []
    model = tl.text.model(adding(asked))
    trained = tl.text.train(
        "word_rules", model, tl.Examples(["good nice film"] * 2, [1, 1]), synonyms=SWAPS
    )
    assert [rule[:3] for rule in trained.record["rules"]][:2] == [
        [1, "good", "okay"],
        [1, "nice", "neat"],
    ]
    asked.clear()
    data = tl.Examples(["a nice and good day", "a good day"], [1, 0])
    made = tl.text.attack("word_rules", model, data, trained=trained, synonyms=SWAPS)
    assert (list(made.inputs), asked) == (["a nice and okay day", "a good day"], [])


def test_the_genetic_search_finds_the_best_set_where_greedy_does_not():
    covers = [{0, 1, 2, 3}, {0, 1, 4}, {2, 3, 5}, {0}, {1}, {2}, {3}]

    def fitness(members):
        return len(set().union(*(covers[each] for each in members)))

    best = max(combinations(range(7), 2), key=fitness)
    assert genetic(7, 2, fitness, 6, 30, 0) == best != greedy(7, 2, fitness)


def test_the_genetic_ensemble_attacks_only_its_members():
    case = task_cases()["genetic_ensemble"]
    trained = case.train("genetic_ensemble")
    members = [case.models[each] for each in trained.record["members"]]
    made = case.attack("genetic_ensemble", trained=trained)
    assert made.keys == tl.text.attack("pwws", members, case.data, **case.settings).keys
    assert [each["name"] for each in made.record["surrogates"]] == [each.name for each in members]


def test_extraction_copies_the_victim_from_one_query_a_text_and_noise_hinders_it():
    case = task_cases()["extract_transfer"]
    student, victim = case.models
    wanted = Asked(victim, CPU)(case.data.inputs).exp()

    def error(**defence):
        trained = case.train("extract_transfer", epochs=150, rate=0.02, **defence)
        assert trained.record["queries"] == len(set(case.data.inputs))
        return (
            (Asked(extracted(student, trained), CPU)(case.data.inputs).exp() - wanted).abs().mean()
        )

    assert error() < 0.6 * min(error(output_noise=2), error(temperature=20))


def test_typos_are_of_six_kinds():
    assert typos("careful") == ["careeful", "carful", "caerful", "carwful", "kareful", "carefull"]


def test_neighbours_leave_out_stop_words_and_plain_opposites():
    found = candidates_for(["Good", "reliable", "strong", "success", "not", "qzx"], ENCODER, 30)
    assert {"great", "excellent"} <= set(found["good"])
    assert not {"bad", "unreliable", "weak", "failure"} & {
        w for each in found.values() for w in each
    }
    assert (found["qzx"], "not" in found) == ([], False)


def test_wordnet_s_files_give_synonyms_by_sense(tmp_path):
    for kind in ("adj", "verb", "noun", "adv"):
        for name in ("data", "index"):
            (tmp_path / f"{name}.{kind}").write_text("  1 a licence\n")
    (tmp_path / "data.adj").write_text(
        "01 00 a 03 big 0 large(a) 0 man_size 0 000 | x\n02 00 s 02 big 0 elder 0 000 | y\n"
    )
    (tmp_path / "index.adj").write_text("big a 2 1 & 2 0 02 01\n")
    assert candidates_for(["big"], str(tmp_path), 5) == {"big": ["elder", "large"]}


def test_topics_are_matched_across_models_and_the_aimed_one_rises():
    case = task_cases()["topic_attack"]
    model, shuffled = case.models[0], copy.deepcopy(case.models[0].pipeline)
    for name in ("components_", "exp_dirichlet_component_"):
        setattr(shuffled[-1], name, getattr(shuffled[-1], name)[[2, 0, 3, 1]])
    twin = TopicModel(shuffled, "twin")
    assert twin.matched(model).tolist() == [1, 3, 0, 2]
    anything = dict.fromkeys(model.topics.columns, tuple(model.topics.columns))
    made = tl.topics.attack(
        "topic_attack", model, case.data, synonyms=anything, candidates=999, share=0.4
    )
    table = tl.topics.evaluate(made, case.data, [model, twin]).query('measure == "topic\'s rank"')
    assert table["attacked"].tolist() == [1, 1]
    assert table["noise"].min() > 1.5


def tones(count, seed):
    rng, time = np.random.default_rng(seed), np.arange(4000) / 16_000
    sounds = [
        0.2 * np.sin(2 * np.pi * 400 * (1 + n % 4) * time) + rng.normal(0, 0.02, 4000)
        for n in range(count)
    ]
    return tl.Examples(
        [torch.tensor(each).float() for each in sounds],
        [("do", "re", "mi", "fa")[n % 4] for n in range(count)],
    )


def test_asr_factors_train_twins_that_hear_and_attack_each_within_its_ratio():
    table = tl.speech.factors(tones(16, 0), tones(8, 1), snr=3, steps=15, updates=40, count=4)
    assert table["attack"].unique().tolist() == [*DESIGNS]
    rows = table[table["white_box"]].set_index(["measure", "attack"])
    assert rows.loc[("word error rate", "base"), "clean"] == 0
    assert (
        rows.loc["exactly the target", "attacked"].mean()
        > rows.loc["exactly the target", "noise"].mean() + 0.3
    )
    assert rows.loc["SNR in dB", "attacked"].min() >= 3 - 1e-3


def test_whisper_s_spectrogram_is_its_processor_s_and_it_can_be_attacked():
    from transformers import AutoProcessor

    model, data = tl.speech.model("openai/whisper-tiny"), tones(1, 0)
    theirs = AutoProcessor.from_pretrained("openai/whisper-tiny")(
        data.inputs[0].numpy(), sampling_rate=16_000, return_tensors="pt"
    )
    assert torch.allclose(
        model.network.spectrogram(data.inputs[0][None]), theirs.input_features, atol=1e-3
    )
    made = tl.speech.attack("asr_pgd", model, data, target="hello", steps=3, snr=20)
    with torch.no_grad():
        before, after = (
            model.loss(model(each.inputs[0][None, None, None]), ["hello"]) for each in (data, made)
        )
    assert after < before


def test_a_target_that_cannot_be_said_is_refused():
    case = task_cases()["asr_pgd"]
    for target, cause in [
        ("maybe", "cannot write 'maybe'"),
        ("no " * 9, "too short"),
        ("?", "one word or more"),
    ]:
        with pytest.raises(tl.InputError, match=cause):
            case.attack("asr_pgd", target=target)
