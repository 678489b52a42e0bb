"""Showing a benchmark's table, and storing it with what it ran on."""

import platform
import re
from importlib.metadata import version
from pathlib import Path

import pandas as pd

from transfer_lib.core.runtime import Device, choose_device, describe_device

RESULTS = Path(__file__).with_name("results")


def report(
    name: str, table: pd.DataFrame, device: Device = None, store: bool = True, partly: bool = False
) -> None:
    """With `partly`, the stored rows that the table's first column does not name are kept."""
    print(table.to_string(index=False, float_format="%.4g"))
    if store:
        machine = f"{_processor()}; {describe_device(choose_device(device))}"
        RESULTS.mkdir(exist_ok=True)
        table = table.assign(machine=machine, torch=version("torch"))
        path = RESULTS / f"{name}.csv"
        if partly and path.exists():
            table = pd.concat([pd.read_csv(path), table])
            table = table.drop_duplicates(table.columns[0], keep="last")
        table.to_csv(path, index=False, float_format="%.4g")


def _processor() -> str:
    info = Path("/proc/cpuinfo")
    found = re.search(r"model name\s*: (.*)", info.read_text()) if info.exists() else None
    return found[1] if found else platform.processor()
