"""What each part of `auto` adds: built up one part at a time, and then with each left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from transfer_lib.attacks.later import auto
from transfer_lib.evaluation.results import MEAN
from transfer_lib.experiments._study import OnPhotos, Point, Study, estimate_in, mean_success


@dataclass(frozen=True)
class Ablation(OnPhotos):
    budget: int = 30
    share: float = 0.5  # of the profile's eps: at the whole, most variants fool nearly all

    def __call__(self, study: Study) -> Iterator[Point]:
        eps = self.share * study.eps
        undo: dict[str, dict[str, Any]] = {
            "momentum": {"decay": 0},
            "long steps": {"step_size": eps / self.budget},
            "reframing": {"zoom_in": 0, "zoom_out": 0, "shift": 0, "flip": 0},
            "soft backward": {
                "relu_width": 0,
                "gelu_width": 0,
                "attention_share": 1,
                "mlp_share": 1,
            },
        }
        parts = tuple(undo)
        built = {f"and {parts[n - 1]}" if n else "ifgsm": parts[n:] for n in range(len(parts) + 1)}
        lacking = {f"without {part}": (part,) for part in parts}
        attacks = {}
        for absent in dict.fromkeys([*built.values(), *lacking.values()]):
            settings = {key: value for part in absent for key, value in undo[part].items()}
            attacks[str(absent)] = study.attack(auto.METHOD, eps=eps, steps=self.budget, **settings)
        results = study.score(attacks)
        for name, absent in built.items():
            yield Point(name, self.budget, "success", mean_success(results, str(absent)))
        for name, absent in lacking.items():
            gains = results.compare(str(absent), str(())).set_index("victim").loc[[MEAN]]
            yield Point(name, self.budget, "gain", estimate_in(gains.iloc[0], "gain"))


EXPERIMENT = Ablation()
