"""Timing libraries on one job: each in a process of its own, and taking turns.

Our runs change the allocator's thresholds for the whole process, which would speed a peer up too.
Taking turns spreads a machine's slow spells over all of them.
"""

import copy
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
import torchvision

import transfer_lib as tl
from benchmarks.peers import PEERS, VIT, WORK
from transfer_lib.checking.cases import brief_settings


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
    brief: bool = False  # one batch tries each size, and only the faster peer goes on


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
        trials = {name: facts[name][2] for name in names if name in PEERS}
        if job.brief:
            names = [name for name in names if trials.get(name, 0) <= min(trials.values())]
        rounds = [
            {name: processes[name].submit(_run, job).result() for name in names}
            for _ in range(job.repeats)
        ]
        return {
            name: Timing(statistics.median(each[name] for each in rounds), *facts[name][:2])
            for name in names
        }

    with ExitStack() as stack:
        yield timed


def _prepare(job: Job, contender: str) -> tuple[int, float | None, float]:
    """Load and warm up. Gives the batch size, our count of passes, and a peer's trial time."""
    work = WORK[job.method]
    if job.pretrained:
        model = tl.load_model(job.model).to(job.device)
        images = tl.quick_photos().images[torch.arange(job.images) % 20].to(job.device)
    else:
        model = tl.load_model(timm.create_model(job.model).eval()).to(job.device)
        images = (torch.randint(256, (job.images, 3, 224, 224)) / 255).to(job.device)
    if job.method == "sgm" and contender in PEERS:  # its hooks find only torchvision's ReLUs
        network = torchvision.models.resnet50().eval()
        network.load_state_dict(model.network.state_dict())
        model.network = network.to(job.device)
    with torch.no_grad():
        labels = torch.cat([model(part).argmax(1) for part in images.split(20)])

    if contender not in PEERS:
        options = work.options(job.steps, precision=contender, device=job.device)
        if job.method == "lgv":
            brief = brief_settings(tl.method("lgv"))
            brief.update(epochs=job.steps, rate=1e-6)
            options["trained"] = tl.train("lgv", model, images[:1], **brief)
        _prepared["run"] = partial(tl.attack, work.recipe, model, images, labels, **options)
        record = tl.record_of(tl.attack(work.recipe, model, images[:1], labels[:1], **options))
        return record["batch_size"], record["passes"], 0

    def run(batch_size: int, steps: int, count: int) -> None:
        for start in range(0, count, batch_size):
            rows = slice(start, start + batch_size)
            attack[steps](images[rows], labels[rows])

    def trial(batch_size: int) -> float:
        count = batch_size if job.brief else job.images
        run(batch_size, 1, batch_size)
        return _seconds(job, lambda: run(batch_size, 1, count)) / count

    if work.model == VIT:  # fused attention would skip the peer's hooks
        for block in model.network.get_submodule("blocks").children():
            block.get_submodule("attn").fused_attn = False  # type: ignore[assignment]
    # A copy each, since some attacks leave their hooks on the model.
    attack = {n: work.peer(contender, copy.deepcopy(model), n) for n in {1, job.steps}}
    seconds, best = min((trial(size), size) for size in job.batch_sizes)
    _prepared["run"] = partial(run, best, job.steps, job.images)
    return best, None, seconds


def _run(job: Job) -> float:
    return _seconds(job, _prepared["run"])


def _seconds(job: Job, run: Callable[[], object]) -> float:
    start = time.perf_counter()
    run()
    if job.device != "cpu":
        torch.cuda.synchronize()
    return time.perf_counter() - start
