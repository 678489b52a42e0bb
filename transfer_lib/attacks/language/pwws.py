"""Probability weighted word saliency: swap the words that matter most, until the label flips."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from transfer_lib.core.progress import progress
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.swaps import Panel, Sentence, Swaps, single_swaps

_BLANK = "[unk]"
_TRIED_AT_ONCE = 4


@dataclass(frozen=True)
class SalientSwaps(Swaps):
    task = "text"

    def __call__(self, job: Job) -> Iterator[str]:
        # Swaps are ranked in the job's precision, but a flip must hold in float32.
        exact, options = Panel(job, "float32"), self.options(job)
        rough = Panel(job, job.precision) if exact.gains_from(job.precision) else exact
        with progress(job.fitted.recipe.name, len(job.data), "text") as bar:
            for text, label in zip(job.data.inputs, job.data.truths or (), strict=True):
                sentence = Sentence(text)
                wrong = exact([text])[0].argmax() != label
                order = [] if wrong else self.ranked(sentence, label, options, rough)
                yield _until_flipped(sentence, label, order[: self.allowance(sentence)], exact)
                bar.update()

    def ranked(
        self, sentence: Sentence, label: int, options: Mapping[str, Sequence[str]], panel: Panel
    ) -> list[tuple[int, str]]:
        """Each word's best swap, by its fall times the softmax of the word's saliency."""
        swaps = single_swaps(sentence, options)
        places = sorted({place for place, _ in swaps})
        tried = [*swaps, *((place, _BLANK) for place in places)]
        sure = panel(sentence.with_each(tried))[:, label]
        falls, saliency = (sure[0] - sure[1:]).split([len(swaps), len(places)])
        weights = dict(zip(places, saliency.softmax(0).tolist(), strict=True))
        best: dict[int, tuple[float, str]] = {}
        for (place, new), fall in zip(swaps, falls.tolist(), strict=True):
            best[place] = max(best.get(place, (0.0, "")), (fall * weights[place], new))
        order = sorted(best, key=lambda place: -best[place][0])
        return [(place, best[place][1]) for place in order if best[place][0] > 0]


def _until_flipped(
    sentence: Sentence, label: int, order: list[tuple[int, str]], panel: Panel
) -> str:
    for start in range(0, len(order), _TRIED_AT_ONCE):
        counts = range(start + 1, min(start + _TRIED_AT_ONCE, len(order)) + 1)
        texts = [sentence.swapped(dict(order[:count])) for count in counts]
        for text, answer in zip(texts, panel(texts), strict=True):
            if answer.argmax() != label:
                return text
    return sentence.swapped(dict(order))


METHOD = Method(
    id="pwws",
    name="Probability weighted word saliency",
    parts=(SalientSwaps(),),
    section="5.2",
    paper="Ren et al., ACL 2019",
    fidelity="stand-in",
    note="The paper takes WordNet's synonyms, and also swaps names; our default is an encoder's "
    "neighbours, which needs no system package but lets through words of another meaning. The "
    "cap of a quarter of the words is ours.",
)
