"""Our whole `tl.attack` call for `mi`, beside each peer at its best batch size, in one run."""

import argparse
from collections.abc import Iterable, Iterator, Sequence

import pandas as pd

from benchmarks.peers import PEERS, RESNET, VIT, WORK
from benchmarks.report import report
from benchmarks.timing import Job, Timer, timer
from transfer_lib.core.runtime import choose_device, choose_precision


def compare(jobs: Iterable[Job], peers: Sequence[str] = PEERS) -> pd.DataFrame:
    with timer() as timed:
        return pd.DataFrame([row for job in jobs for row in _rows(job, peers, timed)])


def _rows(job: Job, peers: Sequence[str], timed: Timer) -> Iterator[dict[str, object]]:
    default = choose_precision("auto", choose_device(job.device))
    rivals = [peer for peer in peers if peer in WORK[job.method].peers]
    timings = timed(job, list(dict.fromkeys([*rivals, default, "float32"])))
    fastest = min((timings[name].seconds for name in rivals), default=float("nan"))
    for name, timing in timings.items():
        yield {
            "method": job.method,
            "model": job.model,
            "images": job.images,
            "contender": name if name in PEERS else f"ours, {name}",
            "batch_size": timing.batch_size,
            "ms_per_pass": 1000 * timing.seconds / job.images / (timings[default].passes or 1),
            "times_faster_peer": fastest / timing.seconds,
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", nargs="+", help="timm names; with these, nothing is stored")
    parser.add_argument("--images", type=int, default=16)
    arguments = parser.parse_args()
    device = choose_device().type
    sizes = sorted({min(2**power, arguments.images) for power in range(1, 9)})
    models = arguments.model or [RESNET, VIT]
    jobs = [
        Job("mi", model, device, arguments.images, steps=10, repeats=3, batch_sizes=sizes)
        for model in models
    ]
    report(f"speed-{device}", compare(jobs), store=arguments == parser.parse_args([]))


if __name__ == "__main__":
    main()
