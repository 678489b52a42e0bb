"""A user's working folder: photos in class folders, models that know them, and a method."""

import signal
import subprocess
import sys
from pathlib import Path

import torch
import torch.nn.functional as F
from PIL import Image
from safetensors.torch import save_file
from typer.testing import CliRunner

from tests import tiny
from transfer_lib.cli.main import app

COMMAND = str(Path(sys.executable).with_name("transfer-lib"))
NAMES = ("=1+1", "<b>bold & 50%_", "crème brûlée")
_TINTS = torch.tensor([[1.0, 0, 0], [0, 1, 0], [0, 0, 1]])

NETS = """\
import torch
from timm.models.resnet import BasicBlock, ResNet


def build():
    return ResNet(BasicBlock, (1, 1, 1, 1), 3, channels=(8, 8, 8, 8), stem_width=8)


def public():
    torch.manual_seed(5)
    return ResNet(BasicBlock, (1, 1, 1, 1), 7, channels=(8, 8, 16, 32), zero_init_last=False)
"""
METHODS = """\
from dataclasses import dataclass

import transfer_lib as tl

STRENGTH = 0.05


@dataclass(frozen=True)
class Jitter(tl.View):
    def __call__(self, images, copy, batch):
        return images + STRENGTH * batch.draws("jitter").normal_like(images)


JITTER = tl.Method("jitter", (Jitter(),))
"""


def tinted(count, seed=0):
    """Images whose class is their faint tint."""
    labels = torch.arange(count) % 3
    pixels = 0.3 + 0.2 * tiny.images(count, seed=seed) + 0.1 * _TINTS[labels][:, :, None, None]
    return (pixels * 255).round() / 255, labels


def write_photos(folder, count, seed=0):
    names = sorted(NAMES)
    for row, (image, label) in enumerate(zip(*tinted(count, seed), strict=True)):
        (folder / names[label]).mkdir(parents=True, exist_ok=True)
        levels = (image * 255).round().byte().permute(1, 2, 0).numpy()
        Image.fromarray(levels).save(folder / names[label] / f"<i>{row // 3:03d}.png")


def trained(seed):
    scope = {}
    exec(NETS, scope)
    with tiny.seeded(seed):
        network, (images, labels) = scope["build"](), tinted(48, seed=100 + seed)
        # In float32, the thread count's rounding grows into a different network.
        network, images = network.double(), images.double()
        optimiser = torch.optim.Adam(network.parameters(), 0.01)
        for _ in range(40):
            optimiser.zero_grad()
            F.cross_entropy(network(images), labels).backward()
            optimiser.step()
    torch.optim.swa_utils.update_bn([images], network)  # the running statistics lag the weights
    return network.float().eval()


def furnish(folder):
    write_photos(folder / "photos", 18)
    (folder / "nets.py").write_text(NETS)
    (folder / "mine.py").write_text(METHODS)
    for seed, name in enumerate("abc"):
        save_file(trained(seed).state_dict(), folder / f"{name}.safetensors")


def model(letter):
    return f"nets.py:build weights={letter}.safetensors name={letter}"


def invoke(*arguments, status=0):
    """The command's output. It must end with `status`, and without a traceback."""
    result = CliRunner().invoke(app, [str(each) for each in arguments])
    if not isinstance(result.exception, SystemExit | None):
        raise result.exception
    assert result.exit_code == status, result.output
    return result.output


def start(*arguments, **options):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    # Tests that run in a shell's background ignore Ctrl-C, and their children would inherit that.
    options.setdefault("preexec_fn", lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    return subprocess.Popen([COMMAND, *map(str, arguments)], **pipes, **options)


def files(folder):
    found = (path for path in Path(folder).rglob("*") if path.is_file() and path.name != ".lock")
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}
