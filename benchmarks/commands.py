"""The commands' times and peak memory: starting, at 1,000 and 10,000 images, and a real audit."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import pandas as pd
import torch
import torch.nn.functional as F
from PIL import Image

from benchmarks.report import report
from benchmarks.stages import peak_memory
from transfer_lib.core.pixels import to_levels

# So small that the runner's own work is most of the time, with ImageNet's number of logits.
NETS = """\
import torch
from torch import nn

def net(seed):
    torch.manual_seed(seed)
    layers = nn.Conv2d(3, 8, 8, 8, bias=False), nn.Tanh(), nn.Flatten(), nn.Linear(512, 1000)
    return nn.Sequential(*layers)

def a(): return net(0)
def b(): return net(1)
"""
AT_SCALE = {
    "benchmark": "--method mi --budget 2 --surrogate nets:a --victim nets:b",
    "audit": "--model nets:b --surrogate nets:a --eps 8/255 --budget 5",
}
AUDIT = "audit --model resnet50.a1_in1k --backbone resnet50.tv_in1k --data nips17 --count 100"

Row = tuple[str, int, float, float]


def timed(name: str, images: int, arguments: str, folder: Path) -> Row:
    command = [str(Path(sys.executable).with_name("transfer-lib")), *arguments.split()]
    start = time.perf_counter()
    peak = peak_memory(command, folder, dict(os.environ))
    return name, images, time.perf_counter() - start, peak / 1e9


def scale(folder: Path) -> Iterator[Row]:
    for each in ("--help", "list"):
        # A child starts with this process's peak, which would hide theirs.
        yield *timed(each, 0, each, folder)[:3], float("nan")
    (folder / "nets.py").write_text(NETS)
    for count in (1_000, 10_000):
        (folder / str(count)).mkdir()
        for number in range(count):
            image = to_levels(F.interpolate(torch.rand(1, 3, 8, 8), 64, mode="bilinear"))[0]
            Image.fromarray(image.permute(1, 2, 0).numpy()).save(folder / f"{count}/{number}.jpg")
        for name, options in AT_SCALE.items():
            yield timed(name, count, f"{name} {options} --data {count} --out {name}{count}", folder)


def audit(folder: Path) -> Iterator[Row]:
    for name in ("audit", "audit, finished already"):
        yield timed(name, 100, f"{AUDIT} --out audit", folder)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=["scale", "audit"])
    only = parser.parse_args().only
    torch.manual_seed(0)
    for part in (each for each in (scale, audit) if only in (None, each.__name__)):
        with tempfile.TemporaryDirectory() as folder:
            rows = list(part(Path(folder)))
        table = pd.DataFrame(rows, columns=["command", "images", "seconds", "peak_gb"])
        report(f"commands-{part.__name__}", table)


if __name__ == "__main__":
    main()
