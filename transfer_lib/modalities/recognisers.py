"""Speech recognisers, and their objective."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from transfer_lib.core.errors import require, some
from transfer_lib.core.extras import import_extra
from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.forms import MOST_SECONDS, RATE
from transfer_lib.modalities.job import items_of
from transfer_lib.modalities.models import TaskModel
from transfer_lib.models.hubs import Loaded, pretrained, quiet_transformers
from transfer_lib.models.tuning import mixed_precision

_SPACES = ("|", " ")


def plain_words(text: str) -> str:
    """Lower case with no punctuation, as transcripts are compared."""
    return " ".join(re.findall(r"[^\W_]+(?:'[^\W_]+)*", text.casefold().replace("\u2019", "'")))


class Recogniser(TaskModel):
    """A CTC network from (N, samples) to (N, frames, symbols).

    `vocabulary` names the symbols: letters and a space or "|", or else whole words.
    """

    kind = "a speech recogniser"

    def __init__(
        self,
        network: nn.Module,
        vocabulary: Sequence[str] = (),
        blank: int = 0,
        standardises: bool = False,
        **facts: Any,
    ) -> None:
        super().__init__(network, **facts)
        require(vocabulary or isinstance(network, Whisper), "Give vocabulary=, a list of symbols.")
        self.symbols = [" " if each in _SPACES else each.casefold() for each in vocabulary]
        self.blank, self.standardises = blank, standardises

    def preprocess(self, images: Tensor) -> Tensor:
        sound = images[:, 0, 0]
        return F.layer_norm(sound, sound.shape[1:], eps=1e-7) if self.standardises else sound

    def logits(self, inputs: Tensor) -> Tensor:
        output = self.network(inputs)
        scores: Tensor = getattr(output, "logits", output)
        require(scores.ndim == 3, f"{self.name} must return (N, frames, symbols).")
        return scores.float()

    def pixels(self, images: Tensor) -> int:
        return 224 * 224 * 4 if isinstance(self.network, Whisper) else images.shape[3] // 2

    def transcribe(self, output: Tensor) -> str:
        if isinstance(self.network, Whisper):
            return plain_words(self.network.transcribe(output))
        path = [
            each for each in output.argmax(1).unique_consecutive().tolist() if each != self.blank
        ]
        spelled = [self.symbols[each] for each in path if not self.symbols[each].startswith("<")]
        return plain_words(("" if " " in self.symbols else " ").join(spelled))

    def loss(self, outputs: Tensor, texts: Sequence[str]) -> Tensor:
        """The negative log-likelihood of each text."""
        if isinstance(self.network, Whisper):
            return torch.stack([*map(self.network.loss, outputs, texts)])
        wanted = [self._numbers(text, outputs.shape[1]) for text in texts]
        # On the host: CUDA's kernel has no deterministic backward pass.
        losses = F.ctc_loss(
            outputs.log_softmax(2).transpose(0, 1).cpu(), torch.cat(wanted),
            torch.full((len(texts),), outputs.shape[1]), torch.tensor([*map(len, wanted)]),
            self.blank, "none",
        )  # fmt: skip
        return losses.to(outputs.device)

    def _numbers(self, text: str, frames: int) -> Tensor:
        units = [*plain_words(text)] if " " in self.symbols else plain_words(text).split()
        absent = sorted(set(units) - set(self.symbols))
        require(not absent, f"{self.name} cannot write {some(map(repr, absent))}. Spell it out.")
        repeats = sum(one == other for one, other in zip(units, units[1:], strict=False))  # noqa: RUF007
        require(len(units) + repeats <= frames, f"The recording is too short to say {text!r}.")
        return torch.tensor([self.symbols.index(each) for each in units], dtype=torch.long)


class Whisper(nn.Module):
    """From samples to the encoder's states, with the spectrogram in torch for its gradient."""

    filters: Tensor

    def __init__(self, network: Any, processor: Any) -> None:
        super().__init__()
        self.network, self.tokenizer = network, processor.tokenizer
        self.register_buffer(
            "filters", torch.tensor(processor.feature_extractor.mel_filters).float()
        )
        self.speaks_many = getattr(network.generation_config, "is_multilingual", False)
        if self.speaks_many:
            self.tokenizer.set_prefix_tokens("en", "transcribe", False)

    def spectrogram(self, sound: Tensor) -> Tensor:
        sound = F.pad(sound, (0, MOST_SECONDS * RATE - sound.shape[1]))
        with torch.autocast(sound.device.type, enabled=False):
            logs = power(sound, 400, 160)[:, :-1].matmul(self.filters).clamp_min(1e-10).log10().mT
        return (logs.maximum(logs.amax((1, 2), keepdim=True) - 8) + 4) / 4

    def forward(self, sound: Tensor) -> Tensor:
        states: Tensor = self.network.get_encoder()(self.spectrogram(sound)).last_hidden_state
        return states

    def loss(self, states: Tensor, text: str) -> Tensor:
        tokens = torch.tensor(self.tokenizer(f" {text}").input_ids, device=states.device)
        with mixed_precision(states.device, self.network.proj_out.weight.dtype):
            logits = self.network(
                encoder_outputs=(states[None],),
                decoder_input_ids=tokens[None, :-1],
                use_cache=False,
            ).logits[0]
        given = len(self.tokenizer.prefix_tokens)
        return F.cross_entropy(logits[given - 1 :].float(), tokens[given:], reduction="sum")

    def transcribe(self, states: Tensor) -> str:
        encoded = import_extra("transformers.modeling_outputs").BaseModelOutput(states[None])
        english = {"language": "en", "task": "transcribe"} if self.speaks_many else {}
        with (
            mixed_precision(states.device, self.network.proj_out.weight.dtype),
            quiet_transformers(),
        ):
            tokens = self.network.generate(encoder_outputs=encoded, max_length=160, **english)
        return str(
            self.tokenizer.decode(
                tokens[0], skip_special_tokens=True, clean_up_tokenization_spaces=False
            )
        )


def power(sound: Tensor, window: int, hop: int) -> Tensor:
    """(N, frames, frequencies). It mirrors by slices, whose backward pass is deterministic."""
    reach = window // 2
    padded = torch.cat(
        [sound[:, 1 : reach + 1].flip(1), sound, sound[:, -reach - 1 : -1].flip(1)], 1
    )
    frames = padded.unfold(1, window, hop) * torch.hann_window(window, device=sound.device)
    return torch.view_as_real(torch.fft.rfft(frames)).square().sum(-1)


class _OneRow(nn.Module):
    """A 1-D convolution as a 2-D one, which the tuned path packs and keeps channels-last."""

    def __init__(self, layer: nn.Conv1d) -> None:
        super().__init__()
        sizes: Any = [(1, *layer.kernel_size), (1, *layer.stride), (0, *layer.padding)]
        self.layer = nn.Conv2d(
            layer.in_channels, layer.out_channels, sizes[0], sizes[1], sizes[2], groups=layer.groups
        )
        self.layer.weight, self.layer.bias = (
            nn.Parameter(layer.weight.detach()[:, :, None]),
            layer.bias,
        )

    def forward(self, features: Tensor) -> Tensor:
        found: Tensor = self.layer(features[:, :, None])
        return found[:, :, 0]


def _as_pictures(network: nn.Module) -> None:
    for module in list(network.modules()):
        for name, child in module.named_children():
            if (
                isinstance(child, nn.Conv1d)
                and child.dilation == (1,)
                and isinstance(child.padding, tuple)
            ):
                setattr(module, name, _OneRow(child))


def read_recogniser(source: str) -> Loaded:
    library = import_extra("transformers")
    processor = library.AutoProcessor.from_pretrained(source, trust_remote_code=False)
    require(processor.feature_extractor.sampling_rate == RATE, "it does not listen at 16 kHz.")
    if library.AutoConfig.from_pretrained(source, trust_remote_code=False).model_type == "whisper":
        return Whisper(pretrained("AutoModelForSpeechSeq2Seq", source), processor), {}
    network = pretrained("AutoModelForCTC", source, spare="masked_spec_embed")
    _as_pictures(network)
    return network, {
        "vocabulary": processor.tokenizer.convert_ids_to_tokens(range(network.config.vocab_size)),
        "blank": network.config.pad_token_id,
        "standardises": processor.feature_extractor.do_normalize,
    }


@dataclass(frozen=True)
class TranscriptLoss(Objective):
    """Towards each aim, or without any away from the true transcript."""

    task = "speech"

    def __call__(self, outputs: Outputs, batch: Batch) -> Tensor:
        items = items_of(batch)
        assert outputs.surrogate is not None
        model: Any = outputs.surrogate.model
        loss: Tensor = model.loss(outputs.logits, list(items.aims or items.truths or ()))
        return loss if items.aims is None else -loss
