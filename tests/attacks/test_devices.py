"""What can be known of the GPU path without a GPU. Meta tensors have a device and no values."""

import pytest
import torch
import torch.nn.functional as F
import torchvision

import transfer_lib as tl
from tests import tiny
from tests.attacks.cases import case, every_method
from tests.watching import Operations
from transfer_lib.engine.constraints import constraint_for
from transfer_lib.engine.loop import climb
from transfer_lib.engine.request import Request, prepare_surrogate
from transfer_lib.registry import recipe_for

# From the docstring of torch.use_deterministic_algorithms: on CUDA these raise under that flag.
NOT_DETERMINISTIC = {
    "_adaptive_avg_pool2d_backward", "adaptive_max_pool2d_backward", "grid_sampler_2d_backward",
    "upsample_bicubic2d_backward", "upsample_bilinear2d_backward", "upsample_linear1d_backward",
    "_upsample_bicubic2d_aa_backward", "_upsample_bilinear2d_aa_backward", "nll_loss2d_forward",
    "reflection_pad1d_backward", "reflection_pad2d_backward", "avg_pool3d_backward", "histc",
    "bincount", "put_", "median", "kthvalue", "max_unpool2d",
}  # fmt: skip


def operations_on_meta(recipe, models, settings, norm="linf", target=None):
    """Reading a value back to the host fails on meta tensors, so this rules that out too."""
    clean = torch.empty(2, 3, 40, 36, device="meta")
    steps = settings.get("steps")
    settings = {key: value for key, value in settings.items() if key in recipe.settings}
    fitted = Request(steps=steps, settings=settings).fitted(recipe, len(models))
    classifiers = [tl.load_model(model, size=32, mean=0.5, std=0.25) for model in models]
    batch = tl.Batch(
        clean=clean,
        labels=torch.zeros(2, dtype=torch.long),
        target=None if target is None else torch.full((2,), target),
        constraint=constraint_for(norm, 0.1, clean),
        surrogates=[prepare_surrogate(fitted.recipe, m, clean[:1], "float32") for m in classifiers],
        steps=min(fitted.steps, 2),
        step_size=0.01,
        seed=0,
        keys=[b"a", b"b"],
        batch_size=4,
    )
    with Operations() as operations:
        adversarial, _ = climb(fitted.recipe, batch, lambda _: None)
    assert adversarial.is_meta
    return operations


@every_method
@pytest.mark.parametrize(("norm", "target"), [("linf", None), ("l2", 1)])
def test_the_loop_stays_on_its_device_with_deterministic_operations(name, norm, target):
    job = case(name)
    target = 1 if "targeted" in job.goals else None if "untargeted" in job.goals else target
    settings = job.options | job.resources(job.models[0], target is not None)
    operations = operations_on_meta(recipe_for(name), job.models, settings, norm, target)
    assert not operations.mixed
    assert not operations.names & NOT_DETERMINISTIC


def test_an_adaptive_pool_as_in_vgg_is_made_deterministic():
    model = torchvision.models.VGG(torch.nn.Conv2d(3, 512, 4, 3), 10, init_weights=False)
    model.classifier = torch.nn.Linear(512 * 49, 10)
    assert not operations_on_meta(recipe_for("fgsm"), [model], {}).names & NOT_DETERMINISTIC


def test_these_checks_catch_a_careless_view():
    class Antialiased(tl.View):
        def __call__(self, images, copy, batch):
            return F.interpolate(images, 24, mode="bilinear", antialias=True)

    class OnTheHost(tl.View):
        def __call__(self, images, copy, batch):
            return images * float(images.max())

    recipe = recipe_for("fgsm")
    assert operations_on_meta(recipe + Antialiased(), [tiny.resnet()], {}).names & NOT_DETERMINISTIC
    with pytest.raises(RuntimeError, match="meta"):
        operations_on_meta(recipe + OnTheHost(), [tiny.resnet()], {})
