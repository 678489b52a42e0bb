"""Extract, then transfer: copy a model from its answers, and find typos that fool the copy."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

from transfer_lib.attacks.language._typos import typos
from transfer_lib.core.errors import require
from transfer_lib.engine.parts import at_least
from transfer_lib.engine.recipe import Method
from transfer_lib.modalities.fitting import fit
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.parts import Preparation, Prepared
from transfer_lib.modalities.readers import Asked, Reader
from transfer_lib.modalities.swaps import Edits, Panel, Sentence
from transfer_lib.models.copying import frozen_copy
from transfer_lib.training.trained import State, Trained, grouped


def extracted(student: Reader, trained: Trained) -> Reader:
    """The attacker's copy of the victim."""
    copy: Any = frozen_copy(student, torch.empty(0))
    copy.network.load_state_dict(trained.state("copy", torch.device("cpu")), strict=False)
    copy.name, copy.from_hub = f"the copy in {student.name}", False
    return copy  # type: ignore[no-any-return]


@dataclass(frozen=True)
class Extraction(Preparation):
    victim: Any = None  # a local model; each text is one query
    temperature: float = 1.0  # the victim's defence: 0 gives labels alone
    output_noise: float = 0.0  # and the deviation of noise on its probabilities
    epochs: int = 3
    lesson_size: int = 16
    rate: float = 3e-4

    def __post_init__(self) -> None:
        at_least(self, temperature=0, output_noise=0, epochs=1, lesson_size=1, rate=0)

    def __call__(self, job: Job) -> State:
        require(isinstance(self.victim, Reader), "Give victim=, loaded with tl.text.model.")
        student: Any = frozen_copy(job.models[0], torch.empty(0, device=job.device))
        require(
            len(job.models) == 1 and hasattr(student.network, "spans"),
            "extract_transfer teaches one student. Make it with tl.text.student.",
        )
        texts, victim = list(job.data.inputs), Asked(self.victim, job.device)
        answers = (victim(texts) / max(self.temperature, 1e-6)).softmax(1)
        answers = (answers + self.output_noise * torch.randn_like(answers)).clamp_min(1e-9)
        answers = F.normalize(answers, p=1).to(job.device)
        width = student(texts[:1]).shape[1]
        require(
            width == answers.shape[1], f"Give the student the victim's {answers.shape[1]} classes."
        )
        student.requires_grad_().network.embedding.requires_grad_(False)
        taught = [name for name, each in student.network.named_parameters() if each.requires_grad]

        def loss(rows: Tensor) -> Tensor:
            return F.cross_entropy(student([texts[row] for row in rows]), answers[rows])

        steps = self.epochs * -(-len(texts) // self.lesson_size)
        fit(student, loss, len(texts), steps, self.lesson_size, self.rate)
        job.counted.append(spent := Asked(student, job.device))
        spent.passes = steps * min(self.lesson_size, len(texts))
        job.notes |= {"queries": int(2 * victim.passes), "victim": self.victim.identity()}
        return grouped("copy", {name: student.network.get_parameter(name) for name in taught})


@dataclass(frozen=True)
class Typos(Edits, Prepared):
    task, trained_by = "text", ("extract_transfer",)

    def options(self, job: Job) -> Mapping[str, Sequence[str]]:
        return {word: typos(word) for text in job.data.inputs for word in Sentence(text).words}

    def __call__(self, job: Job) -> Iterator[str]:
        job.models = [extracted(job.models[0], self.trained)]
        panel, own = Panel(job, "float32"), Asked(job.models[0], job.device)
        job.counted.append(own)
        labels = job.data.truths if job.labelled else panel(job.data.inputs).argmax(1).tolist()
        for text, label in zip(job.data.inputs, labels or (), strict=True):
            sentence, swaps = Sentence(text), dict[int, str]()
            panel([text])  # refuses a label that the copy lacks
            pulls = _pulls(own, sentence, label)
            places = [place for place, word in enumerate(sentence.words) if typos(word)]
            for place in sorted(places, key=lambda each: -pulls[each])[: self.allowance(sentence)]:
                options = typos(sentence.words[place])
                sure = panel(sentence.swapped(swaps | {place: each}) for each in options)[:, label]
                swaps[place] = options[int(sure.argmin())]
            yield sentence.swapped(swaps)


def _pulls(asked: Asked, sentence: Sentence, label: int) -> list[float]:
    """For each word, the length of the gradient at its embeddings."""
    leaves: list[Tensor] = []

    def tap(_: object, inputs: object, output: Tensor) -> Tensor:
        leaves.append(output.detach().requires_grad_())
        return leaves[-1].clone()

    network = asked.model.network
    with network.embedding.register_forward_hook(tap):
        logits = asked.model([sentence.text])[0]
    (gradient,) = torch.autograd.grad(logits[label] - logits.mean(), leaves[0])
    asked.passes += 1
    tokens = [
        *zip(
            network.spans(sentence.text),
            gradient[0].flatten(1).square().sum(1).tolist(),
            strict=False,
        )
    ]
    return [
        sum(pull for (first, last), pull in tokens if first < end and start < last) ** 0.5
        for start, end in sentence.spans()
    ]


METHOD = Method(
    id="extract_transfer",
    name="Extraction and transfer",
    parts=(Typos(),),
    training=Extraction(),
    section="5.2",
    paper="He et al., NAACL 2021",
    fidelity="scaled down",
    note="The victim is a local model whose queries are counted. Of each word's typos, ours takes "
    "the worst for the copy. We could not check it against the paper.",
)
