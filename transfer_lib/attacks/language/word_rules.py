"""Word replacement rules: learn which swaps hurt each class, and apply them with no model."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.swaps import CANDIDATES, Panel, Sentence, Swaps, single_swaps
from transfer_lib.training.trained import State


@dataclass(frozen=True)
class ByRule(Swaps, Prepared):
    task, trained_by, tied_to_surrogate = "text", ("word_rules",), False
    inherits = CANDIDATES

    def __call__(self, job: Job) -> Iterator[str]:
        made = self.trained.record
        # The rules know the models that they were mined on, whichever is given now.
        job.notes["surrogates"] = [made["surrogate"], *made["other_surrogates"]]
        rules = {(label, old): (fall, new) for label, old, new, fall in made["rules"]}
        for text, label in zip(job.data.inputs, job.data.truths or (), strict=True):
            sentence = Sentence(text)
            found = {
                n: rules[label, w] for n, w in enumerate(sentence.words) if (label, w) in rules
            }
            best = sorted(found, key=lambda place: -found[place][0])[: self.allowance(sentence)]
            yield sentence.swapped({place: found[place][1] for place in best})


@dataclass(frozen=True)
class RuleMining(Preparation):
    def __call__(self, job: Job) -> State:
        panel, options = Panel(job, job.precision), job.fitted.recipe.every(Swaps)[0].options(job)
        falls: dict[tuple[int, str, str], list[float]] = defaultdict(list)
        for text, label in zip(job.data.inputs, job.data.truths or (), strict=True):
            sentence = Sentence(text)
            swaps = single_swaps(sentence, options)
            sure = panel(sentence.with_each(swaps))[:, label]
            for (place, new), fall in zip(swaps, (sure[0] - sure[1:]).tolist(), strict=True):
                falls[label, sentence.words[place], new].append(fall)
        # One more case of no effect, so that a swap seen once does not lead by luck.
        means = {rule: round(sum(seen) / (len(seen) + 1), 6) for rule, seen in falls.items()}
        best: dict[tuple[int, str], list[object]] = {}
        for rule in sorted(means, key=lambda rule: (-means[rule], rule)):
            if means[rule] > 0:
                best.setdefault(rule[:2], [*rule, means[rule]])
        job.notes["rules"] = [*best.values()]  # each a class, a word, its swap and the mean fall
        return {}


METHOD = Method(
    id="word_rules",
    name="Word replacement rules",
    parts=(ByRule(),),
    training=RuleMining(),
    section="5.2",
    paper="Yuan et al. 2020, EMNLP 2021",
    fidelity="scaled down",
    note="A rule's score is its mean effect on the surrogates, which we could not check against "
    "the paper. Without labels, the attack asks the surrogate once for each text's class.",
    erratum="The survey leaves out this half of the paper.",
)
