"""A frozen Stable Diffusion pipeline that inverts, denoises and shows its attention."""

import copy
from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from transfer_lib.core.errors import InputError, require


@dataclass
class AttentionMaps:
    """A processor for diffusers' attention layers that keeps the maps under the prompt."""

    on_itself: list[Tensor] = field(default_factory=list)
    on_words: list[Tensor] = field(default_factory=list)

    def __call__(
        self, layer: Any, states: Tensor, encoder_hidden_states: Tensor | None = None, **_: Any
    ) -> Tensor:
        others = states if encoder_hidden_states is None else encoder_hidden_states
        query, key, value = map(
            layer.head_to_batch_dim, (layer.to_q(states), layer.to_k(others), layer.to_v(others))
        )
        maps = (query @ key.mT * layer.scale).softmax(-1)
        kept = self.on_itself if encoder_hidden_states is None else self.on_words
        kept.append(maps.chunk(2)[1])  # the first half of the batch has the empty prompt
        mixed: Tensor = layer.to_out[0](layer.batch_to_head_dim(maps @ value))
        return mixed


class Diffusion:
    """Private float32 copies of a pipeline's networks, with DDIM at `steps` noise levels."""

    def __init__(self, pipeline: Any, steps: int, device: torch.device) -> None:
        require(
            find_spec("diffusers") and find_spec("transformers"),
            "diffattack needs the 'diffusion' extra: pip install diffusers transformers",
        )
        from diffusers import DDIMInverseScheduler, DDIMScheduler

        named = isinstance(pipeline, str | Path)
        pipeline = _load(pipeline) if named else pipeline
        require(
            all(hasattr(pipeline, part) for part in ("vae", "unet", "text_encoder", "tokenizer"))
            and not hasattr(pipeline, "text_encoder_2"),
            "pipeline must be a Stable Diffusion 1 or 2 pipeline, or the name or folder of one.",
        )
        self.vae, self.unet, self.text_encoder = (
            (each if named else copy.deepcopy(each)).to(device).float().eval().requires_grad_(False)
            for each in (pipeline.vae, pipeline.unet, pipeline.text_encoder)
        )
        self.tokenizer, self.device = pipeline.tokenizer, device
        self.down, self.up = (
            kind.from_config(pipeline.scheduler.config, clip_sample=False)
            for kind in (DDIMScheduler, DDIMInverseScheduler)
        )
        for scheduler in (self.down, self.up):
            scheduler.set_timesteps(steps)
        self._usual = self.unet.attn_processors
        self.unit: int = 2 ** (len(self.vae.config.block_out_channels) - 1)

    def read(self, prompt: str) -> tuple[Tensor, int]:
        """The prompt's embedding, and how many tokens it has between its start and its end."""
        tokens = self.tokenizer(prompt, padding="max_length", truncation=True, return_tensors="pt")
        embedding = self.text_encoder(tokens.input_ids.to(self.device))[0]
        return embedding, int(tokens.attention_mask.sum()) - 2

    def encode(self, image: Tensor) -> Tensor:
        latent: Tensor = self.vae.encode(2 * image - 1).latent_dist.mode()
        return latent * float(self.vae.config.scaling_factor)

    def decode(self, latent: Tensor) -> Tensor:
        image: Tensor = self.vae.decode(latent / self.vae.config.scaling_factor).sample
        return (image / 2 + 0.5).clamp(0, 1)

    def invert(self, latent: Tensor, empty: Tensor, steps: int) -> list[Tensor]:
        """The latent at each of the lowest noise levels, from the noisiest to the clean one."""
        path = [latent]
        for time in self.up.timesteps[:steps]:
            noise = self.unet(path[0], time, empty).sample
            path.insert(0, self.up.step(noise, time, path[0]).prev_sample)
        return path

    def denoise(self, latent: Tensor, time: Tensor, prompts: Tensor, guidance: float) -> Tensor:
        """One step down. `prompts` are the empty one's embedding and then the real one's."""
        free, guided = self.unet(latent.repeat(2, 1, 1, 1), time, prompts).sample.chunk(2)
        cleaner: Tensor = self.down.step(
            free + guidance * (guided - free), time, latent
        ).prev_sample
        return cleaner

    def watch(self) -> AttentionMaps:
        """Collect the attention of every step from now on."""
        maps = AttentionMaps()
        self.unet.set_attn_processor(maps)
        return maps

    def stop_watching(self) -> None:
        self.unet.set_attn_processor(dict(self._usual))


def _load(source: str | Path) -> Any:
    from diffusers import DiffusionPipeline

    try:
        return DiffusionPipeline.from_pretrained(source, use_safetensors=True)
    except (OSError, ValueError) as error:
        raise InputError(
            f"Cannot load the pipeline {source}: {error}\nName a Stable Diffusion pipeline with "
            "safetensors weights, on huggingface.co or in a folder."
        ) from error
