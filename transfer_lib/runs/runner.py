"""Attacks and victims' answers, computed a shard at a time, stored, and never computed twice."""

import shutil
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from transfer_lib.core.fingerprint import fingerprint
from transfer_lib.core.provenance import Provenance, record_of, versions
from transfer_lib.core.runtime import Device
from transfer_lib.data.imageset import ImageSet
from transfer_lib.engine.request import warn_of_shortfalls
from transfer_lib.models.label_space import check_targets
from transfer_lib.runs.answers import StoringJudge
from transfer_lib.runs.folder import RunFolder
from transfer_lib.runs.jobs import Job, assemble, attack_shard
from transfer_lib.runs.tasks import Pieces, Shard, Task, shards
from transfer_lib.runs.workers import Workers, computed


class Runner(StoringJudge):
    def __init__(
        self,
        folder: RunFolder,
        workers: Workers | None = None,
        device: Device = None,
        work: Path | None = None,
    ) -> None:
        super().__init__([folder.root / "answers"], workers, device)
        self.folder, self._work = folder, work or folder.root / "work"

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
        for path in computed(self._workers, tasks, "attacking", len(owners)):
            missing[owners[path]] -= 1
            finish(owners[path])
        return {name: self._finished(name, job) for name, job in jobs.items()}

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
                yield Task(attack_shard, (Shard.of(job.data[rows]), target), shared, path)

    def _finished(self, name: str, job: Job) -> ImageSet:
        images = self.folder.adversarial(name)
        warn_of_shortfalls(record_of(images), job.data)
        return replace(images, provenance=Provenance(record_of(images), tuple(job.models)))
