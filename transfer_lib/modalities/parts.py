"""The seams that other tasks add to the engine's."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar

from torch import Tensor

from transfer_lib.engine.batch import Batch
from transfer_lib.engine.parts import Part, Step
from transfer_lib.engine.surrogate import Outputs
from transfer_lib.modalities.job import Job
from transfer_lib.training.trained import State, UsesTraining


@dataclass(frozen=True)
class Procedure(Part):
    """What makes the adversarial inputs. By default, the engine's loop on each one."""

    sole_role = "the search"
    bounded: ClassVar[bool] = True  # whether eps applies
    stall: ClassVar[str] = "The gradient was zero or not finite"

    def __post_init__(self) -> None:
        """Subclasses chain their checks through this."""

    def __call__(self, job: Job) -> Iterable[Any]:
        return job.climb()

    def stalled(self, job: Job) -> Iterable[str]:
        """The ids of the inputs that it had no way to attack."""
        return job.stalled

    def control(self, job: Job, made: Sequence[Any]) -> Iterable[Any]:
        """Random changes of the same kind and size."""
        return job.noise()


@dataclass(frozen=True)
class Prepared(UsesTraining, Procedure):
    """A procedure that needs what the task's `train` returned."""

    inherits: ClassVar[tuple[str, ...]] = ()  # options whose default is what the training had

    def state(self, job: Job, group: str) -> State:
        state: State = self.trained.state(group, job.device)
        return state


@dataclass(frozen=True)
class Preparation(Part):
    """A method's training. It may add to `job.notes`, which its record keeps."""

    uses_aims: ClassVar[bool] = True
    uses_steps: ClassVar[bool] = False  # whether steps= bears on it

    def __call__(self, job: Job) -> State:
        raise NotImplementedError


@dataclass(frozen=True)
class Adam(Step):
    """Adam's step, whose learning rate is the step size."""

    def __call__(self, direction: Tensor, batch: Batch) -> Tensor:
        first, second = batch.memory.get("adam", (0, 0))
        first, second = 0.9 * first + 0.1 * direction, 0.999 * second + 0.001 * direction.square()
        batch.memory["adam"], count = (first, second), batch.step + 1
        spread = (second / (1 - 0.999**count)).sqrt() + 1e-12
        step: Tensor = batch.constraint.per_pixel(batch.step_size, direction) * first / spread
        return step / (1 - 0.9**count)


def model_of(outputs: Outputs) -> Any:
    assert outputs.surrogate is not None  # these tasks fuse losses, never outputs
    return outputs.surrogate.model
