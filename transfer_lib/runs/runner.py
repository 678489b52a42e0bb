"""Attacks and victims' answers, computed a shard at a time, stored, and never computed twice."""

import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from weakref import WeakKeyDictionary

import torch
from torch import Tensor

from transfer_lib.core.files import write_whole
from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.core.progress import progress
from transfer_lib.core.provenance import Provenance, record_of, versions
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.request import warn_of_shortfalls
from transfer_lib.evaluation.judge import Judge, Logits
from transfer_lib.models.classifier import Classifier
from transfer_lib.models.label_space import check_targets
from transfer_lib.runs.folder import RunFolder
from transfer_lib.runs.jobs import Job, assemble, shards
from transfer_lib.runs.tasks import Piece, Shard, Task, Worker
from transfer_lib.runs.workers import Workers, this_process

Pieces = list[tuple[slice, Path]]


@dataclass(frozen=True)
class StoredRows:
    """The rows of some pieces, read only as they are asked for."""

    pieces: Pieces

    def __len__(self) -> int:
        return int(self.pieces[-1][0].stop)

    def __getitem__(self, rows: slice, /) -> Tensor:
        start, stop, _ = rows.indices(len(self))
        return torch.cat(
            [
                Piece.read(path).values[max(start - held.start, 0) : stop - held.start]
                for held, path in self.pieces
                if held.start < stop and start < held.stop
            ]
        )


class Runner(Judge):
    """New answers go to the first of `answers`, and the others are only read."""

    def __init__(
        self,
        folder: RunFolder,
        workers: Workers | None = None,
        device: Device = None,
        answers: Sequence[Path] = (),
        work: Path | None = None,
    ) -> None:
        super().__init__(device)
        self.folder, self._workers = folder, workers or this_process()
        self._answers = list(answers) or [folder.root / "answers"]
        self._work = work or folder.root / "work"
        self._model_keys: WeakKeyDictionary[Classifier, str] = WeakKeyDictionary()
        self._devices: set[str] = set()

    def model_key(self, model: Classifier) -> str:
        if model not in self._model_keys:
            self._model_keys[model] = fingerprint(model)
        return self._model_keys[model]

    def key(self, job: Job) -> str:
        """It changes with anything that would change the job's images, apart from the machine."""
        fitted = job.request.fitted(job.recipe, len(job.models))
        request = replace(job.request, device=None, check_labels=False, settings={})
        images = (job.data.sha256, job.data.ids, job.data.labels, job.target)
        models = [self.model_key(each) for each in job.models]
        return fingerprint(versions()["transfer-lib"], fitted, request, models, images)

    def attack(self, jobs: Mapping[str, Job]) -> dict[str, ImageSet]:
        """Each job's images, by the name of their folder. One that exists is taken as it is."""
        stored = self.folder.adversarial_folder
        pieces = {
            name: self._plan(name, job) for name, job in jobs.items() if not stored(name).exists()
        }
        owners = {path: name for name in pieces for _, path in pieces[name] if not path.exists()}
        missing = {name: sum(path in owners for _, path in pieces[name]) for name in pieces}

        def finish(name: str) -> None:
            if not missing[name]:
                assemble(jobs[name], pieces[name], stored(name))
                shutil.rmtree(pieces[name][0][1].parent)

        for name in pieces:
            finish(name)
        tasks = (
            task for name in pieces for task in self._attacks(jobs[name], pieces[name], owners)
        )
        for path in self._compute("attacking", tasks, len(owners)):
            missing[owners[path]] -= 1
            finish(owners[path])
        return {name: self._finished(name, job) for name, job in jobs.items()}

    def logits(self, model: Classifier, sets: Sequence[ImageSet]) -> list[Logits]:
        shared = ((self.model_key(model), model),)

        def task(images: ImageSet, rows: slice, path: Path) -> Task:
            return Task(Worker.answer, (Shard.of(images[rows]), self.device), shared, path)

        found = self._rows(model.name, {fingerprint(shared[0][0], s.sha256): s for s in sets}, task)
        for rows in found.values():
            self._devices |= {Piece.read(path).record["device"] for _, path in rows.pieces}
        return [found[fingerprint(shared[0][0], each.sha256)] for each in sets]

    def distortion(self, attacked: ImageSet, clean: ImageSet) -> Tensor:
        def task(images: ImageSet, rows: slice, path: Path) -> Task:
            return Task(Worker.measure, (Shard.of(images[rows]), Shard.of(clean[rows])), (), path)

        key = fingerprint("distortion", attacked.sha256, clean.sha256)
        return self._rows("distortion", {key: attacked}, task)[key][:]

    def describe(self) -> str:
        return " + ".join(sorted(self._devices))

    def _plan(self, name: str, job: Job) -> Pieces:
        if job.data.labels is not None:
            check_targets(job.data, job.data.labels, job.target)
        # With the versions, so that no record covers shards from either side of an upgrade.
        folder = self._work / fingerprint(name, self.key(job), versions())[:32]
        return [(rows, folder / f"{rows.start}.safetensors") for rows in shards(job.data)]

    def _attacks(self, job: Job, pieces: Pieces, wanted: Mapping[Path, str]) -> Iterator[Task]:
        # A shard can be all of one class, which says little of the labels: callers check them.
        how = (job.recipe, replace(job.request, device=self.device, check_labels=False))
        shared = ((self.key(job), how), *((self.model_key(each), each) for each in job.models))
        for rows, path in pieces:
            if path in wanted:
                target = None if job.target is None else job.target[rows]
                yield Task(Worker.attack, (Shard.of(job.data[rows]), target), shared, path)

    def _finished(self, name: str, job: Job) -> ImageSet:
        images = self.folder.adversarial(name)
        warn_of_shortfalls(record_of(images), job.data)
        return replace(images, provenance=Provenance(record_of(images), tuple(job.models)))

    def _rows(
        self, what: str, sets: Mapping[str, ImageSet], task: Callable[[ImageSet, slice, Path], Task]
    ) -> dict[str, StoredRows]:
        found = {
            key: [(rows, self._answer(f"{key[:32]}-{rows.start}")) for rows in shards(images)]
            for key, images in sets.items()
        }
        new = [(sets[key], *piece) for key in sets for piece in found[key] if not piece[1].exists()]
        for _ in self._compute(what, (task(*each) for each in new), len(new)):
            pass
        return {key: StoredRows(pieces) for key, pieces in found.items()}

    def _answer(self, name: str) -> Path:
        places = [folder / f"{name}.safetensors" for folder in self._answers]
        return next(filter(Path.exists, places), places[0])

    def _compute(self, what: str, tasks: Iterable[Task], count: int) -> Iterator[Path]:
        with progress(what, count, "shard") as bar:
            for task, result in self._workers(tasks):
                write_whole(task.path, result)
                bar.update()
                yield task.path
