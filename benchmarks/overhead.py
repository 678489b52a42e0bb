"""For every method, the time per counted pass, and the share of it spent outside the model."""

import argparse
import time
import warnings
from collections.abc import Callable
from functools import partial
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch
from torch import Tensor
from torch.profiler import ProfilerActivity, profile

import transfer_lib as tl
from benchmarks.needs import arguments_for
from benchmarks.report import report
from transfer_lib.checking.cases import is_generator
from transfer_lib.engine import request
from transfer_lib.engine.loop import climb
from transfer_lib.models.tuning import Tuned

_BACKWARD = "autograd::engine::evaluate_function"


def measure(run: Callable[[], Tensor]) -> dict[str, float]:
    """Time the loop. The model's share is its forward passes, and the nodes that they made."""
    seconds, nodes, forward = {"loop": 0.0, "model": 0.0}, set[int](), Tuned.__call__

    def timed(name: str, function: Callable[..., Any], *arguments: Any) -> Any:
        start, first = time.perf_counter(), torch._C._autograd._get_sequence_nr()
        try:
            return function(*arguments)
        finally:
            seconds[name] += time.perf_counter() - start
            if name == "model":
                nodes.update(range(first, torch._C._autograd._get_sequence_nr()))

    def loop(*arguments: Any) -> Any:
        with patch.object(Tuned, "__call__", lambda *given: timed("model", forward, *given)):
            return timed("loop", climb, *arguments)

    with patch.object(request, "climb", loop), profile(activities=[ProfilerActivity.CPU]) as trace:
        passes = tl.record_of(result := run())["passes"]
    backward = sum(
        each.cpu_time_total / 1e6
        for each in trace.events()
        if each.name.startswith(_BACKWARD) and not each.cpu_parent and each.sequence_nr in nodes
    )
    return {
        "passes": passes,
        "ms_per_pass": 1000 * seconds["loop"] / len(result) / passes,
        "outside_model": 1 - (seconds["model"] + backward) / seconds["loop"],
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", nargs="+", help="ids: measure only these again")
    parser.add_argument("--photos", type=int, default=8)
    given = parser.parse_args()
    chosen = given.method
    cnns = [tl.load_model(name) for name in ("resnet50.tv_in1k", "resnet18.a1_in1k")]
    vit = tl.load_model("vit_small_patch16_224.augreg_in21k_ft_in1k")
    images, rows = tl.quick_photos()[: given.photos].images, []
    for method in map(tl.method, chosen) if chosen else tl.methods():
        if method.own_call or method.task or method.id in ("noise", "uap") or is_generator(method):
            continue
        arguments = arguments_for(method, cnns, vit, images, device="cpu")
        with warnings.catch_warnings(action="ignore"):  # the warm-up cannot fit its budget
            tl.attack(method, budget=0, **arguments)
            row = measure(partial(tl.attack, method, budget=10, **arguments))
        rows.append({"method": method.id} | row)
    table = pd.DataFrame(rows).sort_values("outside_model", ascending=False)
    report("overhead", table, "cpu", partly=bool(chosen))


if __name__ == "__main__":
    main()
