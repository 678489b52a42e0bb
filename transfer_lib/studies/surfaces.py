"""Adversarial textures, seen from new viewpoints."""

from dataclasses import dataclass
from functools import partial
from itertools import cycle

from transfer_lib.attacks.inputs._meshes import MESHES
from transfer_lib.modalities.examples import Examples
from transfer_lib.modalities.meshes import Shape, photographed
from transfer_lib.studies._lab import Call, Lab, Study
from transfer_lib.tasks.textures import textures

# Each scan's ImageNet class.
_SCANS = {
    "banana": 954,
    "baseball": 429,
    "hammer": 587,
    "mug": 504,
    "power_drill": 740,
    "strawberry": 949,
}


@dataclass(frozen=True)
class Surfaces(Study):
    surrogates: tuple[str, ...] = ("resnet18.a1_in1k", "efficientnet_b0.ra_in1k")
    victims: tuple[str, ...] = ("vit_small_patch16_224.augreg_in21k_ft_in1k",)
    count: int = 6
    budget: int = 32  # passes for each object
    views: int = 5

    def __call__(self, lab: Lab) -> None:
        clean = self._objects(lab)[: self.count]
        models = [textures.model(each) for each in (*self.surrogates, *self.victims)]
        attack: Call = partial(
            textures.attack, "adv_texture+mi", data=clean, budget=self.budget, **lab.options
        )
        made = {
            "adv_texture, one model": attack(models[0]),
            "adv_texture, ensemble": attack(models[: len(self.surrogates)]),
        }
        lab.score("textures", textures, made, clean, models, views=self.views)
        shown = {"clean": clean, "adv_texture": made["adv_texture, ensemble"]}
        lab.show("sets", [*shown])
        for name, data in shown.items():
            pictures = photographed((clean.truths or ())[0], data.inputs[0], 3)
            lab.show_images(f"{name}/images", [data.inputs[0], *pictures])

    def _objects(self, lab: Lab) -> Examples:
        if lab.sets:
            folder = lab.sets / "shapes3d" / "meshes"
            return textures.load({folder / f"{name}.npz": n for name, n in _SCANS.items()}, up="z")
        assert lab.photos.labels is not None
        # A photo printed on a pillow or a box, of which only the front is modelled.
        shapes = [
            Shape(mesh.corners[mesh.printed], mesh.uv[mesh.printed], label, turn=35)
            for mesh, label in zip(
                cycle([MESHES["pillow"], MESHES["package"]]), lab.photos.labels.tolist()
            )
        ]
        return Examples([*lab.photos.images], shapes)


STUDY = Surfaces()
