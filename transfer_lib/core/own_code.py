"""The user's own Python files: running them, and telling them from installed packages."""

import site
import sys
import sysconfig
import traceback
from functools import cache
from pathlib import Path
from types import ModuleType

from transfer_lib.core.errors import require


def run_file(path: Path) -> ModuleType:
    """The file as a fresh module, which may import the files beside it."""
    path = path.expanduser().absolute()
    require(path.is_file() and path.suffix == ".py", f"{path} is not a Python file.")
    importable(path.parent)
    module = ModuleType(f"_own_{path.stem.replace('.', '_')}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # dataclasses look their module up
    # Not by import, whose bytecode cache misses an edit made within the same second.
    exec(compile(path.read_bytes(), path, "exec", dont_inherit=True), vars(module))
    return module


def importable(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def is_own_file(file: str) -> bool:
    path = Path(file)
    return path.is_absolute() and not any(map(path.is_relative_to, _installed()))


def is_own_module(name: str) -> bool:
    module = sys.modules.get(name)
    file = vars(module).get("__file__") if isinstance(module, ModuleType) else None
    return name == "__main__" or (isinstance(file, str) and is_own_file(file))


@cache
def _installed() -> list[Path]:
    folders = [sysconfig.get_path(each) for each in ("stdlib", "purelib", "platlib", "scripts")]
    folders += [*site.getsitepackages(), site.getusersitepackages()]
    folders += [each for each in sys.path if each and any(Path(each).glob("*.dist-info"))]
    return [*map(Path, folders), Path(__file__).parents[1]]


def own_fault(error: BaseException) -> str | None:
    """The error on one line, if it was raised in, or under, a line of the user's."""
    if isinstance(error, SyntaxError):
        return f"{error.filename}, line {error.lineno}: {error.msg}"
    frames = [
        each for each in traceback.extract_tb(error.__traceback__) if is_own_file(each.filename)
    ]
    if not frames:
        return None
    return f"{frames[-1].filename}, line {frames[-1].lineno}: {type(error).__name__}: {error}"
