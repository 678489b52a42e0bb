"""Who does the tasks: this process, or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec

from transfer_lib.core.errors import require
from transfer_lib.core.runtime import Device, choose_device
from transfer_lib.runs.tasks import Task, Worker

# Gives each task back with its encoded result, in any order.
Workers = Callable[[Iterable[Task]], Iterator[tuple[Task, bytes]]]


def this_process() -> Workers:
    worker = Worker()
    return lambda tasks: ((task, task.done_by(worker)) for task in tasks)


@contextmanager
def workers_at(ray_address: str | None, device: Device) -> Iterator[Workers]:
    if ray_address is None:
        choose_device(device)
        yield this_process()
        return
    require(find_spec("ray"), "A cluster needs the 'ray' extra: pip install ray")
    with import_module("transfer_lib.runs.cluster").connected(ray_address, device) as workers:
        yield workers
