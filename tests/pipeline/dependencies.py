"""Hold a stage's declared dependencies against the project files that it really reads.

As a program, this runs one stage in the current project: dependencies.py STAGE [KEY=VALUE ...]
"""

import json
import runpy
import sys
from pathlib import Path

from ruamel.yaml import YAML


def stages_of(root):
    files = [root / "dvc.yaml", *root.glob("stages/*/dvc.yaml")]
    return {k: v for each in files for k, v in YAML(typ="safe").load(each)["stages"].items()}


class Watch:
    def __init__(self, root, stage, **item):
        self.root, self.item, self.opened = Path(root).resolve(), item, set()
        self.stage = stages_of(self.root)[stage]
        sys.addaudithook(self._audit)

    def _audit(self, event, arguments):
        if event == "open" and isinstance(arguments[0], str | Path):
            self.opened.add(Path(arguments[0]).absolute())

    def resolved(self, text):
        for key, value in self.item.items():
            text = text.replace(f"${{item.{key}}}", value)
        return text

    def used(self):
        modules = [each for name, each in sys.modules.items() if name.startswith("transfer_lib.")]
        files = {Path(module.__file__) for module in modules} | set(self.opened)
        return {
            path.relative_to(self.root)
            for path in files
            if path.is_relative_to(self.root) and path.is_file()
            if path.relative_to(self.root).parts[0] in ("transfer_lib", "artifacts", "reports")
            if path.suffix != ".pyc" and path.stem != "__init__"
        }

    def check(self, also_declared=()):
        """Every file that was read is declared, and every declared source file was read."""
        deps = [Path(self.resolved(each)) for each in self.stage["deps"]]
        outs = [each if isinstance(each, str) else next(iter(each)) for each in self.stage["outs"]]
        covered = [*deps, *map(Path, also_declared), *(Path(self.resolved(o)) for o in outs)]
        used = self.used()
        undeclared = {path for path in used if not any(map(path.is_relative_to, covered))}
        assert not undeclared, f"read, but not in deps: {sorted(map(str, undeclared))}"
        idle = {path for path in deps if path.suffix == ".py" and path.name != "chapter.py"} - used
        assert not idle, f"in deps, but never read: {sorted(map(str, idle))}"


def main(stage, *pairs):
    sys.path[0] = str(Path.cwd())
    watch = Watch(".", stage, **dict(pair.split("=") for pair in pairs))
    commands = watch.stage["cmd"]
    for command in [commands] if isinstance(commands, str) else commands:
        _, _, package, name, *arguments = watch.resolved(command).split()
        module = f"{package}.{name}"
        sys.argv = [module, *arguments]
        watch.opened.add(Path(runpy.run_module(module, run_name="__main__")["__file__"]))
    plans = [Path(watch.resolved(each)) for each in watch.stage["deps"] if "/plan/" in each]
    watch.check(
        [path for each in plans for path in json.loads(each.read_text()).get("sources", [])]
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
