"""The same work, as each peer library is asked for it."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from importlib import import_module
from typing import Any
from unittest.mock import patch

from torch import Tensor

import transfer_lib as tl

EPS = 16 / 255
STEP = EPS / 10
PEERS = ("torchattacks", "torchattack")

RESNET, VIT = "resnet50.tv_in1k", "vit_small_patch16_224.augreg_in21k_ft_in1k"
VGG = "vgg16.tv_in1k"

Attack = Callable[[Tensor, Tensor], Tensor]


@dataclass(frozen=True)
class Work:
    """Our recipe and settings, and by peer the class and arguments that do the same."""

    recipe: str
    peers: dict[str, tuple[str, dict[str, Any]]]
    settings: dict[str, Any] = field(default_factory=dict)
    single_step: bool = False
    # For the speed benchmark: a short run, a peer's passes per image in it, and the model.
    steps: int = 10
    passes: int = 10
    model: str = RESNET

    def options(self, steps: int, **more: Any) -> dict[str, Any]:
        schedule = {} if self.single_step else {"steps": steps, "step_size": STEP}
        return {"eps": EPS} | schedule | self.settings | more

    def peer(self, library: str, model: tl.Classifier, steps: int) -> Attack:
        name, arguments = self.peers[library]
        arguments = arguments | ({} if self.single_step else {"steps": steps, "alpha": STEP})
        make = partial(getattr(import_module(library), name), eps=EPS, **arguments)
        if library == "torchattack":
            # It finds layers by name, so it takes the bare network.
            options = {"normalize": model.preprocess, "device": model.mean.device}
            with patch("torchvision.models.vgg16", return_value=model.network):
                attack: Attack = make(model.network, **options)
        elif name == "LGV":
            attack = wrapper = make(model, None, verbose=False)
            wrapper.load_models([copy.deepcopy(model) for _ in range(steps)])
        else:
            attack = make(model)
        return attack


def _in_both(name: str, **arguments: Any) -> dict[str, tuple[str, dict[str, Any]]]:
    return dict.fromkeys(PEERS, (name, arguments))


def _in_one(name: str, **arguments: Any) -> dict[str, tuple[str, dict[str, Any]]]:
    return {"torchattack": (name, arguments)}


def _with_neighbours(name: str, peer: str) -> Work:
    peers = {"torchattacks": (peer, {"N": 3})} | _in_one(peer, n=3)
    return Work(name, peers, {"neighbours": 3}, steps=5, passes=20)


WORK = {
    "fgsm": Work("fgsm", _in_both("FGSM"), single_step=True, steps=1, passes=1),
    "ifgsm": Work(
        "ifgsm", {"torchattacks": ("BIM", {}), "torchattack": ("PGD", {"random_start": False})}
    ),
    "mi": Work("mi", _in_both("MIFGSM")),
    "ni": Work("ni", _in_both("NIFGSM")),
    "pgd": Work("pgd", _in_both("PGD")),
    "dim": Work("dim+mi", _in_both("DIFGSM", decay=1, diversity_prob=0.5)),
    "tim": Work(
        "tim+mi",
        {"torchattacks": ("TIFGSM", {"decay": 1, "diversity_prob": 0})} | _in_one("TIFGSM"),
    ),
    "sim": Work("sim+ni", _in_both("SINIFGSM", m=5), steps=4, passes=20),
    "admix": Work("admix", _in_one("Admix", size=1), {"partners": 1}, steps=4, passes=20),
    "vmi": _with_neighbours("vmi", "VMIFGSM"),
    "vni": _with_neighbours("vni", "VNIFGSM"),
    "gra": Work("gra", _in_one("GRA", num_neighbors=3), {"neighbours": 3}, steps=5, passes=20),
    "mig": Work("mig", _in_one("MIG", s_factor=4), {"points": 4}, steps=5, passes=20),
    "fia": Work(
        "fia", _in_one("FIA", num_ens=7, feature_layer_cfg="layer2.3"), {"masks": 7}, steps=3
    ),
    "naa": Work(
        "naa", _in_one("NAA", num_ens=7, feature_layer_cfg="layer2.3"), {"points": 7}, steps=3
    ),
    "fda": Work("fda+mi", _in_one("FDA")),
    "nrdm": Work("nrdm", _in_one("SSP"), model=VGG),
    "sgm": Work("sgm+mi", _in_one("SGM", hook_cfg="resnet50")),
    "bsr": Work("bsr", _in_one("BSR", num_scale=4), {"shuffles": 4}, steps=5, passes=20),
    "ssm": Work("ssm", _in_one("SSA", num_spectrum=4), {"spectra": 4}, steps=5, passes=20),
    "decowa": Work("decowa", _in_one("DeCoWA", num_warping=2), {"warps": 2}, steps=5, passes=20),
    "bpa": Work("bpa", _in_one("BPA", hook_cfg="resnet50")),
    "bfa": Work(
        "bfa", _in_one("BFA", num_ens=3, feature_layer_cfg="layer2.3"), {"probes": 3}, steps=4
    ),
    "ilpd": Work("ilpd", _in_one("ILPD", feature_layer_cfg="layer2.3"), steps=7),
    "tgr": Work("tgr", _in_one("TGR", hook_cfg="vit_base_patch16_224"), model=VIT),
    "att": Work("att", _in_one("ATT", hook_cfg="vit_base_patch16_224"), steps=9, model=VIT),
    "lgv": Work("lgv", {"torchattacks": ("LGV", {})}),
    "pna_patchout": Work(
        "pna_patchout+mi", _in_one("PNAPatchOut", hook_cfg="vit_base_patch16_224"), model=VIT
    ),
}
