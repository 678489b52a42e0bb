import pytest
import torch

import transfer_lib as tl
from benchmarks.tiny_diffusion import tiny_pipeline
from tests import tiny
from transfer_lib.attacks.generators.diffattack import LatentSearch, Redrawing
from transfer_lib.generators.diffusion import Diffusion
from transfer_lib.models.tuning import tune

IMAGES = tiny.images(2, (16, 16))
BRIEF = {"redrawn_steps": 2, "prompt_steps": 0, "steps": 4, "rate": 0.05}
NAMES = [f"kind {letter}" for letter in "abcdefghij"]


@pytest.fixture(scope="module")
def pipeline():
    return tiny_pipeline()


def attack(pipeline, images=IMAGES, **changes):
    options = BRIEF | {"class_names": NAMES, "device": "cpu"} | changes
    return tl.method("diffattack").own_call(pipeline, tiny.resnet(), images, **options)


def redrawing(pipeline, **changes):
    search = LatentSearch(**BRIEF | changes)
    diffusion = Diffusion(pipeline, search.diffusion_steps, torch.device("cpu"))
    return Redrawing(diffusion, IMAGES[:1], "cat", search)


def losses(job, latent):
    surrogate = tune(tl.load_model(tiny.resnet()), IMAGES[:1], "float32")
    return job.losses(latent, surrogate, torch.tensor([0]))


def test_inversion_retraces_the_image_and_tuned_prompts_keep_guidance_on_its_path(pipeline):
    def miss(**changes):
        job = redrawing(pipeline, **changes)
        latent, clean = job.start, job.diffusion.encode(IMAGES[:1])
        for time, prompts in zip(job.times, job.prompts, strict=True):
            latent = job.diffusion.denoise(latent, time, prompts, job.search.guidance)
        return float((latent - clean).norm() / (job.start - clean).norm())

    assert miss(guidance=0, diffusion_steps=1000) < 0.2
    assert miss(guidance=7, prompt_steps=10) < miss(guidance=7)


def test_watching_attention_changes_no_step(pipeline):
    job = redrawing(pipeline)
    step = job.start, job.times[0], job.prompts[0], 2.5
    watched = job.diffusion.denoise(*step)
    job.diffusion.stop_watching()
    assert torch.allclose(job.diffusion.denoise(*step), watched, atol=1e-5)


def test_the_self_attention_term_starts_at_zero_and_every_term_moves_the_latent(pipeline):
    job = redrawing(pipeline)
    assert losses(job, job.start)["self-attention"] == 0
    latent = (job.start + 0.3 * job.start.flip(2)).requires_grad_()
    for name, term in losses(job, latent).items():
        (gradient,) = torch.autograd.grad(term, latent, retain_graph=True)
        assert losses(job, latent - 0.01 * gradient / gradient.norm())[name] < term


def test_it_lowers_the_label_repeats_and_leaves_the_pipeline_alone(pipeline, tmp_path):
    def state():
        parts = (pipeline.unet, pipeline.vae, pipeline.text_encoder)
        weights = [(w.requires_grad, w.grad, w.sum().item()) for p in parts for w in p.parameters()]
        return weights, [*pipeline.unet.attn_processors.values()]

    def loss(images):
        model = tiny.resnet()
        return torch.nn.functional.cross_entropy(model(images), tiny.answers(model, IMAGES))

    before, made = state(), attack(pipeline)
    assert state() == before
    assert torch.equal((made * 255).round() / 255, made)
    assert loss(made) > loss(attack(pipeline, steps=0))
    pipeline.save_pretrained(tmp_path)
    assert torch.equal(attack(tmp_path, IMAGES[1:]), made[1:])


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"class_names": None}, "Give class_names="),
        ({"images": tiny.images(1, (15, 16))}, "multiples of 2"),
        ({"eps": 0.1}, "Unknown setting"),
        ({"redrawn_steps": 30}, "diffusion_steps must be 30 or more"),
        ({"pipeline": tiny.resnet()}, "Stable Diffusion 1 or 2"),
    ],
)
def test_what_cannot_work_says_why(pipeline, changes, cause):
    with pytest.raises(tl.InputError, match=cause):
        attack(**{"pipeline": pipeline} | changes)


def test_it_stays_out_of_the_bounded_attacks_and_names_its_extra(pipeline, monkeypatch, tmp_path):
    with pytest.raises(tl.InputError, match="own_call"):
        tl.attack("diffattack", tiny.resnet(), IMAGES)
    with pytest.raises(tl.InputError, match="Cannot load the pipeline"):
        attack(tmp_path)
    monkeypatch.setattr("transfer_lib.generators.diffusion.find_spec", lambda _: None)
    with pytest.raises(tl.InputError, match="pip install diffusers"):
        attack(pipeline)
