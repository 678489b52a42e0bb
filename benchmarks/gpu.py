"""The GPU checks. They need no DVC and no network: weights and images are random."""

import argparse
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from importlib.util import find_spec
from itertools import product

import pandas as pd
import timm
import torch
from PIL import Image
from timm.models._hub import save_for_hf
from torch import Tensor, nn

import transfer_lib as tl
from benchmarks.needs import arguments_for
from benchmarks.peers import PEERS
from benchmarks.report import report
from benchmarks.speed import compare
from benchmarks.stages import PROFILE, run_stage, scratch_project
from benchmarks.task_cases import Case, task_cases
from benchmarks.timing import Job
from benchmarks.tiny_diffusion import tiny_pipeline
from transfer_lib.core.pixels import from_levels, to_levels
from transfer_lib.core.runtime import isolated
from transfer_lib.models.tuning import tune

# A name, and a function that gives a detail and whether the check passed.
Check = tuple[str, Callable[[], tuple[str, bool]]]

# The least cosine with the CPU's float32 gradient. bfloat16 keeps eight bits of each value.
LEAST_COSINE = {"float32": 0.99, "bfloat16": 0.8}


def network(name: str) -> nn.Module:
    # With timm's default, every residual branch of a new ResNet is dead.
    options = {"zero_init_last": False} if name.startswith("resnet") else {}
    made: nn.Module = timm.create_model(name, **options)
    return made.eval()


def methods_repeat(images: Tensor, device: str) -> Iterator[Check]:
    """Each method twice, with its training if it has one."""
    vit = network("vit_tiny_patch16_224")
    cnns = [network("resnet18"), vit]

    def run(method: tl.Method, precision: str) -> Tensor:
        if method.id == "diffattack" and method.own_call:
            brief = {"steps": 2, "redrawn_steps": 2, "prompt_steps": 1, "device": device}
            drawn: Tensor = method.own_call(
                tiny_pipeline(), cnns[0], images[..., :64, :64], **brief
            )
            return drawn
        if method.id == "flow_uap" and method.own_call:
            given = arguments_for(method, cnns, vit, images, precision=precision, device=device)
            moved: Tensor = method.own_call(given["trained"], images)
            return moved
        if method.own_call:
            drawer = nn.Sequential(nn.Upsample(scale_factor=2), nn.Sigmoid())
            mask, latents = torch.ones(224, 224, dtype=torch.bool), images[..., :16, :16]
            patched: Tensor = method.own_call(
                drawer, cnns[0], images, mask, latents, steps=2, device=device
            )
            return patched
        arguments = arguments_for(method, cnns, vit, images, precision=precision, device=device)
        with warnings.catch_warnings(action="ignore"):  # some cannot fit so small a budget
            return tl.attack(method, budget=4, **arguments)

    def repeats(method: tl.Method, precision: str) -> tuple[str, bool]:
        first, second = run(method, precision), run(method, precision)
        if not torch.equal(first, from_levels(to_levels(first).cpu()).to(first.device)):
            return "off the CPU's 8-bit grid", False
        return "", torch.equal(first, second) and not torch.equal(first, images)

    for method in tl.methods():
        if method.task or method.id in ("asr_factors", "sga"):  # sga needs a download
            continue
        if method.id == "diffattack" and not find_spec("diffusers"):
            print("diffattack is not checked: diffusers is not installed.")
            continue
        for precision in LEAST_COSINE:
            yield f"{method.id} repeats in {precision}", partial(repeats, method, precision)


def tasks_repeat(device: str) -> Iterator[Check]:
    """The methods of other tasks, likewise."""
    if not find_spec("sklearn"):
        print("Survey section 5 is not checked: scikit-learn is not installed.")
        return

    def repeats(name: str, case: Case, precision: str) -> tuple[str, bool]:
        first, second = (case.attack(name, device=device, precision=precision) for _ in range(2))
        return "", first.keys == second.keys != case.data.keys

    for (name, case), precision in product(task_cases().items(), LEAST_COSINE):
        yield f"{name} repeats in {precision}", partial(repeats, name, case, precision)


def stage_repeats(images: Tensor) -> tuple[str, bool]:
    name, runs = "dim+tim+sim+ni", []
    data = {"source": "photos", "count": len(images), "size": 224}
    with scratch_project(name, data, "local-dir:model", budget=4) as project:
        save_for_hf(network("resnet18"), project / "model", safe_serialization=True)
        (project / "photos").mkdir()
        for number, image in enumerate(to_levels(images).permute(0, 2, 3, 1).numpy()):
            Image.fromarray(image).save(project / "photos" / f"{number}.png")
        run_stage(project, "plan")
        run_stage(project, "data")
        for _ in range(2):
            run_stage(project, "attack", name)
            files = sorted((project / "artifacts" / PROFILE / "adversarial" / name).iterdir())
            runs.append([path.read_bytes() for path in files])
    return f"{len(runs[0])} files", runs[0] == runs[1]


def gradients_agree(images: Tensor, device: str) -> Iterator[Check]:
    def gradient(model: tl.Classifier, where: str, precision: str) -> Tensor:
        with isolated(torch.device(where)):
            point = images.to(where, copy=True).requires_grad_()
            logits = tune(model, point[:1].detach(), precision)(point)
            return torch.autograd.grad(logits[:, 0].sum(), point)[0].flatten(1).cpu().double()

    def agrees(model: tl.Classifier, precision: str) -> tuple[str, bool]:
        expected = gradient(model, "cpu", "reference")
        cosine = torch.cosine_similarity(gradient(model, device, precision), expected).min()
        return f"cosine {cosine:.4f}", bool(cosine >= LEAST_COSINE[precision])

    for name in ("resnet18", "vit_tiny_patch16_224"):
        model = tl.load_model(network(name), mean=0.5, std=0.25, size=224)
        for precision in LEAST_COSINE:
            yield f"{name}'s {precision} gradient", partial(agrees, model, precision)


def every_check(device: str) -> list[Check]:
    torch.manual_seed(0)
    images = torch.randint(256, (2 if device == "cpu" else 8, 3, 224, 224)) / 255
    return [
        *methods_repeat(images, device),
        *tasks_repeat(device),
        ("an attack stage repeats", partial(stage_repeats, images)),
        *gradients_agree(images, device),
    ]


def outcome(check: Check) -> tuple[str, str, bool]:
    """An error fails its own check, and lets the others run."""
    name, run = check
    try:
        return name, *run()
    except Exception as error:
        traceback.print_exc()
        return name, type(error).__name__, False


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="try the checks on the CPU")
    device = "cpu" if parser.parse_args().rehearse else "cuda"
    on_gpu = device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        sys.exit("error: PyTorch sees no GPU. To try the checks on the CPU, pass --rehearse.")
    rows = [outcome(check) for check in every_check(device)]
    checks = pd.DataFrame(rows, columns=["check", "detail", "passed"])
    report("gpu-checks", checks, device, store=on_gpu)

    peers = [peer for peer in PEERS if find_spec(peer)]
    print("Peers installed:", ", ".join(peers) or "none")
    jobs = [
        Job("mi", model, device, 256, 10, 3, (32, 64, 128, 256), pretrained=False)
        for model in ("resnet50", "vit_small_patch16_224")
    ]
    if not on_gpu:
        jobs = [Job("mi", "resnet18", device, 2, 2, 1, (2,), pretrained=False)]
    report("gpu-speed", compare(jobs, peers), device, store=on_gpu)
    sys.exit(0 if checks["passed"].all() else "error: a check failed.")


if __name__ == "__main__":
    main()
