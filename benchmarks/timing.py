"""Timing one library on one job, in a process of its own.

Our runs change the allocator's thresholds for the whole process, which would speed a peer up too.
"""

import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import timm
import torch

import transfer_lib as tl
from benchmarks.peers import PEERS, WORK


@dataclass(frozen=True)
class Job:
    method: str
    model: str
    device: str
    images: int
    steps: int
    repeats: int
    batch_sizes: Sequence[int]  # the peers may choose from these
    pretrained: bool = True


@dataclass(frozen=True)
class Timing:
    seconds: float
    batch_size: int
    passes: float | None = None


def timed(job: Job, contender: str) -> Timing:
    """`contender` is a peer's name, or one of our precisions."""
    with ProcessPoolExecutor(1, get_context("spawn")) as process:
        return process.submit(_time, job, contender).result()


def _time(job: Job, contender: str) -> Timing:
    work = WORK[job.method]
    if job.pretrained:
        model = tl.load_model(job.model).to(job.device)
        images = tl.quick_photos().images[torch.arange(job.images) % 20].to(job.device)
    else:
        model = tl.load_model(timm.create_model(job.model).eval()).to(job.device)
        images = (torch.randint(256, (job.images, 3, 224, 224)) / 255).to(job.device)
    with torch.no_grad():
        labels = model(images).argmax(1)

    if contender not in PEERS:
        options = work.options(job.steps, precision=contender, device=job.device)
        warm = tl.attack(work.recipe, model, images, labels, **options)
        seconds = _median(job, lambda: tl.attack(work.recipe, model, images, labels, **options))
        return Timing(seconds, tl.record_of(warm)["batch_size"], tl.record_of(warm)["passes"])

    def run(batch_size: int, steps: int, count: int) -> None:
        for start in range(0, count, batch_size):
            rows = slice(start, start + batch_size)
            attack[steps](images[rows], labels[rows])

    def trial(batch_size: int) -> float:
        run(batch_size, 1, batch_size)
        return _seconds(job, lambda: run(batch_size, 1, job.images))

    attack = {steps: work.peer(contender, model, steps) for steps in {1, job.steps}}
    best = min(job.batch_sizes, key=trial)
    return Timing(_median(job, lambda: run(best, job.steps, job.images)), best)


def _median(job: Job, run: Callable[[], object]) -> float:
    return statistics.median(_seconds(job, run) for _ in range(job.repeats))


def _seconds(job: Job, run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    if job.device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter() - start
