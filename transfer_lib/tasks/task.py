"""What every task can do: attack, train, evaluate and save."""

import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd
import torch
from torch import Tensor

from transfer_lib.core import runtime
from transfer_lib.core.errors import StalledWarning, require, some, unknown
from transfer_lib.core.files import whole, write_json
from transfer_lib.data.imageset import as_classes
from transfer_lib.data.tables import RECORD
from transfer_lib.engine.parts import Objective
from transfer_lib.engine.recipe import Joinable, Method, Recipe
from transfer_lib.modalities.examples import Examples, as_examples
from transfer_lib.modalities.forms import Form
from transfer_lib.modalities.job import Job
from transfer_lib.modalities.models import Witness
from transfer_lib.modalities.parts import Preparation, Procedure
from transfer_lib.models.loading import listed
from transfer_lib.registry import method as method_named
from transfer_lib.registry import method_ids, recipe_for
from transfer_lib.tasks.measures import Hearing, Scores, classified
from transfer_lib.tasks.planning import (
    after_training,
    check_numbering,
    job_for,
    record_of,
)
from transfer_lib.tasks.saving import file_stems
from transfer_lib.tasks.table import score_table
from transfer_lib.training.trained import Trained

Judge = Callable[[Examples], Sequence[Any]]

_STEPPING = frozenset({"budget", "steps", "step_size"})


@dataclass(frozen=True)
class Task:
    """Subclasses say how to load and call a model, what to aim at, and how to score.

    By default the models are classifiers. Fields are the options of `evaluate`.
    """

    name: ClassVar[str]
    form: ClassVar[Form] = Form()
    classifies: ClassVar[bool] = True
    numbers_classes: ClassVar[bool] = True  # whether truths rely on the models' order of classes
    objective: ClassVar[Objective | None] = None  # for a method that brings none
    procedure: ClassVar[Procedure] = Procedure()

    def model(self, source: Any, **options: Any) -> Any:
        raise NotImplementedError

    def examples(self, data: Any) -> Examples:
        return self.form.checked(as_examples(data, self.classifies))

    def check(self, recipe: Recipe) -> None:
        recipe.check_task(self.name)

    def answer(self, model: Any, output: Tensor, item: Any) -> Any:
        return output.cpu()

    def judge(self, model: Any, device: torch.device) -> Judge:
        witness = Witness(model, self.form, device)

        def ask(data: Examples) -> list[Any]:
            pairs = zip(witness(data.inputs), data.inputs, strict=True)
            return [self.answer(witness.model, output, item) for output, item in pairs]

        return ask

    def reference(self, answer: Any) -> Any:
        """What stands in for the truth, where there is none."""
        return int(answer.argmax())

    def aims(self, job: Job, target: Any) -> Sequence[Any]:
        """An aim for each input, from `target=`, which is None if a targeted method got none."""
        require(target is not None, f"{job.fitted.recipe.name} is targeted. Give target=.")
        return list(as_classes(target, len(job.data), "target").tolist())

    def scores(self, heard: Hearing) -> Scores:
        return classified(heard)

    def write(self, folder: Path, data: Examples, stems: Sequence[str]) -> None:
        raise NotImplementedError

    @torch.inference_mode(False)
    def attack(
        self,
        method: str | Joinable,
        surrogate: Any,
        data: Any,
        *,
        target: Any = None,
        **options: Any,
    ) -> Examples:
        """The adversarial inputs, with their `noise` control and their `record`.

        `options` are those of `tl.attack`, and the method's own settings.
        """
        recipe = recipe_for(method)
        stepping = options.keys() & _STEPPING
        require(
            recipe.takes_steps or not stepping,
            f"{recipe.name} takes no steps when it attacks. Leave out {some(stepping)}.",
        )
        job = job_for(self, recipe, surrogate, data, target, after_training(recipe, options))
        recipe = job.fitted.recipe
        procedure = recipe.sole(self.procedure, Procedure)
        with runtime.isolated(job.device, job.request.seed):
            made = self.form.held(procedure(job))
            job.stalled = set(procedure.stalled(job))
            record = record_of(self, job, job.passes / len(made))
            noise = self.form.held(procedure.control(job, made))
        record["steps"] *= recipe.takes_steps
        if job.stalled:
            warnings.warn(
                f"{procedure.stall} for {some(sorted(job.stalled))}, so a low rate on them shows "
                "no robustness.",
                StalledWarning,
                stacklevel=3,
            )
        if record["over_budget"]:
            warnings.warn(f"{recipe.name} cannot fit its budget, and is marked so.", stacklevel=3)
        truths = job.data.truths if job.labelled else None
        return replace(
            job.data, inputs=made, truths=truths, noise=noise, record=record, origins=job.data.keys
        )

    @torch.inference_mode(False)
    def train(
        self, method: str | Method, surrogate: Any, data: Any, *, target: Any = None, **options: Any
    ) -> Trained:
        """What a method needs first, from examples apart from those that it will attack."""
        records = [*map(method_named, method_ids(method))] if isinstance(method, str) else [method]
        record = next((each for each in records if each.training), None)
        require(record, f"{records[0].id} has nothing to train. Pass it straight to attack.")
        assert record is not None
        require(record.task, f"{record.id} trains on a classifier. Call tl.train.")
        assert isinstance(record.training, Preparation)
        idle = options.keys() & ({"budget"} if record.training.uses_steps else _STEPPING)
        require(not idle, f"Training {record.id} takes no {some(idle)}. See docs/methods.md.")
        job = job_for(
            self, recipe_for(method).with_parts(record.training), surrogate, data, target, options
        )
        with runtime.isolated(job.device, job.request.seed):
            tensors = job.fitted.recipe.every(Preparation)[0](job)
        require(not job.stalled, f"Training {record.id} met a gradient that is zero or not finite.")
        made = record_of(self, job, job.passes)
        first, *others = made.pop("surrogates")
        named = {"method": record.id, "surrogate": first, "other_surrogates": others, "losses": []}
        return Trained(tensors, made | named)

    def evaluate(
        self,
        attacked: Examples | Mapping[str, Examples],
        clean: Any,
        victims: Any,
        *,
        device: runtime.Device = None,
        **options: Any,
    ) -> pd.DataFrame:
        """A row for each attack, victim and measure: when clean, under noise, and attacked."""
        known = [each.name for each in fields(self)]
        for key in options.keys() - known:
            raise unknown("option", key, [*known, "device"])
        if not isinstance(attacked, Mapping):
            attacked = {getattr(attacked, "record", {}).get("method", "attack"): attacked}
        sets = {name: self.examples(each) for name, each in attacked.items()}
        models, where = (
            [self.model(each) for each in listed(victims)],
            runtime.choose_device(device),
        )
        data = self.examples(clean)
        check_numbering(self, models, data)
        with runtime.isolated(where):
            return score_table(replace(self, **options), sets, data, models, where)

    def save(self, folder: str | Path, data: Examples) -> None:
        """Write a new folder in the task's usual format, with the attack's record."""
        path = Path(folder).expanduser().absolute()
        require(not path.exists(), f"{path} exists already, and nothing is ever overwritten.")
        with whole(path) as draft:
            draft.mkdir()
            self.write(draft, self.examples(data), file_stems(data.ids))
            write_json(draft / RECORD, data.record | {"ids": list(data.ids)})


def one_each(target: Any, count: int) -> list[Any]:
    """A list as it is, or one aim for every input."""
    aims = target if isinstance(target, list) else [target] * count
    require(len(aims) == count, f"There are {len(aims)} targets for {count} inputs.")
    return aims
