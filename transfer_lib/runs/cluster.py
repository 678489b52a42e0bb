"""Tasks on a Ray cluster. Only the driver has a disk: models, code and pixels are sent."""

import logging
import os
import socket
import sys
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from typing import Any

import ray
import torch
from ray.exceptions import OutOfMemoryError, RayActorError, RayError, RayTaskError
from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

from transfer_lib.core.errors import InputError, require
from transfer_lib.core.own_code import is_own_module
from transfer_lib.core.provenance import versions
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.runs.tasks import Memory, Piece, Shard, Task
from transfer_lib.runs.workers import Workers

_MOST_DEATHS = 3
_SECONDS_FOR_A_WORKER = 300


class RemoteWorker:
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        self._memory = Memory()
        self._shared: dict[str, Any] = {}

    def versions(self) -> dict[str, str]:
        return versions()

    def do(
        self, work: Callable[..., Piece], arguments: tuple[Any, ...], sent: list[tuple[str, Any]]
    ) -> bytes:
        for key, reference in sent:
            if key not in self._shared:
                self._shared[key] = ray.get(reference)
        return work(self._memory, *arguments, *(self._shared[key] for key, _ in sent)).encoded()


@dataclass(frozen=True)
class _Seat:
    needs: dict[str, Any]
    actor: Any


class _Cluster:
    """A worker that dies is replaced, and its task goes to the next free one."""

    def __init__(self, device: Device) -> None:
        self._idle: list[_Seat] = []
        self._busy: dict[Any, tuple[_Seat, Task | None]] = {}  # None: it is still starting
        self._sent: dict[str, Any] = {}
        self._deaths: Counter[object] = Counter()
        nodes = {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}
        gpus = (
            0 if str(device) == "cpu" else int(sum(each.get("GPU", 0) for each in nodes.values()))
        )
        whole_nodes = [
            {"num_cpus": cores, "scheduling_strategy": NodeAffinitySchedulingStrategy(name, True)}
            for name, each in nodes.items()
            if (cores := int(each.get("CPU", 0)))
        ]
        for needs in [{"num_gpus": 1, "num_cpus": 1}] * gpus or whole_nodes:
            self._start(needs)
        require(self._busy, "The Ray cluster has no node with a CPU or a GPU to give.")

    def __call__(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, bytes]]:
        fresh, waiting = iter(tasks), deque[Task]()
        while True:
            if not waiting and (task := next(fresh, None)):
                waiting.append(task)
            running = any(task for _, task in self._busy.values())
            if waiting and self._idle:
                self._give(self._idle.pop(), waiting.popleft())
            elif waiting or running:
                yield from self._collect(waiting, None if running else _SECONDS_FOR_A_WORKER)
            else:
                return

    def close(self) -> None:
        for seat in (*self._idle, *(seat for seat, _ in self._busy.values())):
            ray.kill(seat.actor)

    def _start(self, needs: dict[str, Any]) -> None:
        actor: Any = ray.remote(RemoteWorker).options(**needs).remote(needs["num_cpus"])
        self._busy[actor.versions.remote()] = (_Seat(needs, actor), None)

    def _give(self, seat: _Seat, task: Task) -> None:
        for key, value in task.shared:
            if key not in self._sent:
                self._sent[key] = ray.put(value)
        sent = [(key, self._sent[key]) for key, _ in task.shared]
        self._busy[seat.actor.do.remote(task.work, task.arguments, sent)] = (seat, task)

    def _collect(self, waiting: deque[Task], timeout: int | None) -> Iterator[tuple[Task, bytes]]:
        ready, _ = ray.wait(list(self._busy), timeout=timeout)
        require(ready, f"No Ray worker could start in {timeout} s. Is the cluster busy?")
        seat, task = self._busy.pop(ready[0])
        try:
            result = ray.get(ready[0])
        except (RayActorError, OutOfMemoryError) as error:
            self._deaths[task and task.path] += 1
            require(
                self._deaths[task and task.path] < _MOST_DEATHS,
                f"Ray workers keep dying. Each node needs transfer-lib, and memory. {error}",
            )
            waiting.extend([task] if task else [])
            ray.kill(seat.actor)
            self._start(seat.needs)
            return
        except RayTaskError as error:
            raise InputError(
                str(error.cause) if isinstance(error.cause, InputError) else f"On a worker: {error}"
            ) from error
        self._idle.append(seat)
        if task:
            yield task, result
        else:
            self._deaths[None] = 0
            _check_versions(result)


def _check_versions(theirs: dict[str, str]) -> None:
    for name, ours in versions().items():
        require(
            theirs[name].partition("+")[0] == ours.partition("+")[0],  # CPU and CUDA builds may mix
            f"A Ray worker has {name} {theirs[name]}, and this machine {ours}. Install the same.",
        )


@contextmanager
def connected(address: str, device: Device) -> Iterator[Workers]:
    with ExitStack() as stack:
        if not ray.is_initialized():
            _check_listening(address)
            os.environ.setdefault("RAY_USAGE_STATS_ENABLED", "0")
            try:
                ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
            except (RayError, RuntimeError, ValueError) as error:
                raise InputError(f"Cannot join the Ray cluster at {address}: {error}") from error
            stack.callback(ray.shutdown)
        for name in [name for name in sys.modules if name != "__main__" and is_own_module(name)]:
            ray.cloudpickle.register_pickle_by_value(sys.modules[name])
        ray.util.register_serializer(ImageSet, serializer=_packed, deserializer=_unpacked)
        cluster = _Cluster(device)
        stack.callback(cluster.close)
        yield cluster


def _check_listening(address: str) -> None:
    """Ray itself would retry a wrong address for minutes."""
    host, _, port = address.removeprefix("ray://").rpartition(":")
    try:
        if address != "auto":
            socket.create_connection((host.strip("[]"), int(port)), timeout=10).close()
    except (OSError, ValueError, OverflowError) as error:
        raise InputError(
            f"No Ray cluster answers at {address} ({error}). Give the HOST:PORT that "
            "`ray start --head` printed."
        ) from error


def _packed(images: ImageSet) -> tuple[Shard, dict[str, Any]]:
    return Shard.of(images), images.columns()


def _unpacked(packed: tuple[Shard, dict[str, Any]]) -> ImageSet:
    return replace(packed[0].images(), **packed[1])
