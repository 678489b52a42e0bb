"""Who does the tasks: this process, or a cluster."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from transfer_lib.core.errors import require
from transfer_lib.core.files import write_whole
from transfer_lib.core.progress import progress
from transfer_lib.core.runtime import Device, choose_device
from transfer_lib.runs.tasks import Memory, Task

# Gives each task back with its encoded result, in any order.
Workers = Callable[[Iterable[Task]], Iterator[tuple[Task, bytes]]]


def this_process() -> Workers:
    memory = Memory()

    def do(task: Task) -> bytes:
        return task.work(memory, *task.arguments, *(value for _, value in task.shared)).encoded()

    return lambda tasks: ((task, do(task)) for task in tasks)


def computed(workers: Workers, tasks: Iterable[Task], what: str, count: int) -> Iterator[Path]:
    """Have the tasks done, and give each one's file once it is stored."""
    with progress(what, count, "shard") as bar:
        for task, result in workers(tasks):
            write_whole(task.path, result)
            bar.update()
            yield task.path


@contextmanager
def workers_at(ray_address: str | None, device: Device) -> Iterator[Workers]:
    if ray_address is None:
        choose_device(device)
        yield this_process()
        return
    require(find_spec("ray"), "A cluster needs the 'ray' extra: pip install ray")
    with import_module("transfer_lib.runs.cluster").connected(ray_address, device) as workers:
        yield workers
