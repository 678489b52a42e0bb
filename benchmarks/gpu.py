"""The GPU checks. They need no DVC and no network: weights and images are random."""

import argparse
import sys
import warnings
from collections.abc import Iterator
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
from benchmarks.task_cases import task_cases
from benchmarks.timing import Job
from benchmarks.tiny_diffusion import tiny_pipeline
from transfer_lib.core.pixels import to_levels
from transfer_lib.core.runtime import isolated
from transfer_lib.models.tuning import tune

Check = tuple[str, str, bool]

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

    for method in tl.methods():
        if method.task or method.id in ("asr_factors", "sga"):  # sga needs a download
            continue
        if method.id == "diffattack" and not find_spec("diffusers"):
            print("diffattack is not checked: diffusers is not installed.")
            continue
        for precision in LEAST_COSINE:
            first, second = run(method, precision), run(method, precision)
            same = torch.equal(first, second) and not torch.equal(first, images)
            yield f"{method.id} repeats in {precision}", "", same


def tasks_repeat(device: str) -> Iterator[Check]:
    """The methods of other tasks, likewise."""
    if not find_spec("sklearn"):
        print("Survey section 5 is not checked: scikit-learn is not installed.")
        return
    for (name, case), precision in product(task_cases().items(), LEAST_COSINE):
        first, second = (case.attack(name, device=device, precision=precision) for _ in range(2))
        yield f"{name} repeats in {precision}", "", first.keys == second.keys != case.data.keys


def stage_repeats(images: Tensor) -> Iterator[Check]:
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
    yield "an attack stage repeats", f"{len(runs[0])} files", runs[0] == runs[1]


def gradients_agree(images: Tensor, device: str) -> Iterator[Check]:
    def gradient(model: tl.Classifier, where: str, precision: str) -> Tensor:
        with isolated(torch.device(where)):
            point = images.to(where, copy=True).requires_grad_()
            logits = tune(model, point[:1].detach(), precision)(point)
            return torch.autograd.grad(logits[:, 0].sum(), point)[0].flatten(1).cpu().double()

    for name in ("resnet18", "vit_tiny_patch16_224"):
        model = tl.load_model(network(name), mean=0.5, std=0.25, size=224)
        expected = gradient(model, "cpu", "reference")
        for precision, least in LEAST_COSINE.items():
            cosine = torch.cosine_similarity(gradient(model, device, precision), expected).min()
            yield f"{name}'s {precision} gradient", f"cosine {cosine:.4f}", bool(cosine >= least)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rehearse", action="store_true", help="try the checks on the CPU")
    device = "cpu" if parser.parse_args().rehearse else "cuda"
    on_gpu = device == "cuda"
    if on_gpu and not torch.cuda.is_available():
        sys.exit("error: PyTorch sees no GPU. To try the checks on the CPU, pass --rehearse.")
    torch.manual_seed(0)
    images = torch.randint(256, (8 if on_gpu else 2, 3, 224, 224)) / 255
    rows = [*methods_repeat(images, device), *tasks_repeat(device), *stage_repeats(images)]
    rows += gradients_agree(images, device)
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
