"""Timing libraries on one job: each in a process of its own, and taking turns.

Our runs change the allocator's thresholds for the whole process, which would speed a peer up too.
Taking turns spreads a machine's slow spells over all of them.
"""

import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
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
    passes: float | None


Timer = Callable[[Job, Sequence[str]], dict[str, Timing]]

_prepared: dict[str, Callable[[], object]] = {}  # in a contender's process


@contextmanager
def timer() -> Iterator[Timer]:
    """Gives a function that times contenders: peers by name, and ours by precision."""
    processes: dict[str, ProcessPoolExecutor] = {}

    def timed(job: Job, names: Sequence[str]) -> dict[str, Timing]:
        for name in set(names) - set(processes):
            processes[name] = stack.enter_context(ProcessPoolExecutor(1, get_context("spawn")))
        facts = {name: processes[name].submit(_prepare, job, name).result() for name in names}
        rounds = [
            {name: processes[name].submit(_run, job).result() for name in names}
            for _ in range(job.repeats)
        ]
        return {
            name: Timing(statistics.median(each[name] for each in rounds), *facts[name])
            for name in names
        }

    with ExitStack() as stack:
        yield timed


def _prepare(job: Job, contender: str) -> tuple[int, float | None]:
    """Load and warm up. Returns the batch size, and our count of the passes per image."""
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
        _prepared["run"] = partial(tl.attack, work.recipe, model, images, labels, **options)
        record = tl.record_of(tl.attack(work.recipe, model, images[:1], labels[:1], **options))
        return record["batch_size"], record["passes"]

    def run(batch_size: int, steps: int, count: int) -> None:
        for start in range(0, count, batch_size):
            rows = slice(start, start + batch_size)
            attack[steps](images[rows], labels[rows])

    def trial(batch_size: int) -> float:
        run(batch_size, 1, batch_size)
        return _seconds(job, lambda: run(batch_size, 1, job.images))

    attack = {steps: work.peer(contender, model, steps) for steps in {1, job.steps}}
    best = min(job.batch_sizes, key=trial)
    _prepared["run"] = partial(run, best, job.steps, job.images)
    return best, None


def _run(job: Job) -> float:
    return _seconds(job, _prepared["run"])


def _seconds(job: Job, run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    if job.device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter() - start
