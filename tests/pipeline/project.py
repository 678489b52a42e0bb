"""A copy of the project with a tiny profile, for running the real pipeline."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import timm
from timm.models._hub import save_for_hf

import transfer_lib as tl
from tests import forked, tiny

ROOT = Path(__file__).parents[2]
WARM = ("python", "-m", "transfer_lib.pipeline.warm")
PARAMS = """\
enabled: [tiny]
attacks: [ni, blurred]
trained_attacks: []
generators: []
curves: []
experiments: []
studies: []
variants:
  blurred: {method: tim, options: {kernel_size: 3}}
profiles:
  tiny:
    data: {source: photos, count: 6, size: 32}
    models: {first: "local-dir:first", second: "local-dir:second"}
    attack: {eps: 8/255, budget: 3, seed: 0}
    targeted: {budget: 4, count: 2}
    curve_budgets: [1, 2]
    training: {data: {source: training}, settings: {fdist: {epochs: 1}}}
    experiments: {mistakes: {levels: [96]}}
  unused:
    data: {source: quick, count: 1, size: 224}
"""


class Project:
    def __init__(self, root):
        self.root = root
        path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.env = os.environ | {"PATH": path, "DVC_SITE_CACHE_DIR": str(root.parent / "site")}

    def create(self):
        shutil.copytree(ROOT / "transfer_lib", self.root / "transfer_lib")
        unlocked = shutil.ignore_patterns("dvc.lock")
        shutil.copytree(ROOT / "stages", self.root / "stages", ignore=unlocked)
        (self.root / ".dvc").mkdir()
        for name in ("dvc.yaml", ".dvcignore", ".gitignore", ".dvc/config", ".dvc/.gitignore"):
            shutil.copy(ROOT / name, self.root / name)
        (self.root / "params.yaml").write_text(PARAMS)
        for seed, name in enumerate(("photos", "training")):
            tl.save_images(self.root / name, tiny.images(6, seed=seed))
            (self.root / name / "transfer-lib.json").unlink()
        self.save_model("first", seed=0)
        self.save_model("second", seed=1)
        self.run("git", "init", "-q")
        return self

    def save_model(self, name, seed):
        with tiny.seeded(seed):
            network = tiny.calibrated(timm.create_model("test_resnet", zero_init_last=False))
        network.pretrained_cfg |= {"input_size": (3, 32, 32), "tag": name}
        save_for_hf(network, self.root / name, safe_serialization=True)

    def edit(self, path, old, new):
        text = (self.root / path).read_text()
        assert old in text
        (self.root / path).write_text(text.replace(old, new))

    def run(self, *command):
        where = {"cwd": self.root, "env": self.env}
        if command[0] == "python":
            done = forked.python(*command[1:], **where)
        else:
            done = subprocess.run(command, **where, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def repro(self, *options):
        """The stages that ran, or that would with --dry, beside the plan."""
        printed = self.run(*WARM, "dvc", "repro", "--no-run-cache", *options)
        stages = re.findall(r"(?:Running stage|Stage) '(?:\S+:)?(\S+)'(?::| is cached)", printed)
        return {re.sub("@tiny-?", " ", stage).strip() for stage in stages} - {"plan"}

    def stale(self):
        """The stages whose own dependencies differ from the lock, once the plan has run."""
        self.run("python", "-m", "transfer_lib.pipeline.plan", "tiny")
        stages = re.findall(r'[":](\w+@[^"]+)"', self.run("dvc", "status", "--json"))
        names = {re.sub("@tiny-?", " ", stage).strip() for stage in stages}
        return {
            name for name in names if not name.startswith(("plan", "chapter", "figures", "contest"))
        }

    def files(self):
        found = [*self.root.glob("artifacts/**/*"), *self.root.glob("reports/**/*")]
        paths = [path for path in (*found, *self.root.glob("**/dvc.lock")) if path.is_file()]
        return {path.relative_to(self.root): path.read_bytes() for path in paths}
