"""`transfer-lib benchmark`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from transfer_lib.cli import options
from transfer_lib.cli.messages import say, show
from transfer_lib.core.errors import check_keys, require

_NEEDED = {"methods": "--method", "surrogates": "--surrogate", "victims": "--victim"}
_NEEDED |= {"data": "--data", "out": "--out"}
_PATHS = ("data", "out", "labels", "classes")
_KINDS: dict[str, type] = {"size": int, "count": int, "targeted": bool, "check_labels": bool}
_KINDS |= dict.fromkeys((*_PATHS, "baseline", "norm", "precision", "device", "ray_address"), str)


def benchmark(
    file: Annotated[Path | None, Argument(help="A YAML file of these options.")] = None,
    method: Annotated[
        list[str] | None, Option(help="Such as dim+mi, or 'mi decay=0.5'. Repeat it.")
    ] = None,
    surrogate: Annotated[
        list[str] | None, Option(help="A model, or a+b for an ensemble. Repeat it.")
    ] = None,
    victim: Annotated[
        list[str] | None, Option(help=f"{options.MODEL} {options.WITH_SETTINGS} Repeat it.")
    ] = None,
    data: Annotated[str | None, Option(help="A folder of images, or quick or nips17.")] = None,
    out: Annotated[Path | None, Option(help="The run folder. A wider grid adds to it.")] = None,
    eps: Annotated[
        list[str] | None, Option(help="Such as 8/255,16/255. By default 16/255.")
    ] = None,
    budget: Annotated[
        list[str] | None, Option(help="Passes, such as 10,50. By default 50.")
    ] = None,
    seed: Annotated[list[str] | None, Option(help="Such as 0,1,2. By default 0.")] = None,
    baseline: Annotated[str | None, Option(help="By default the first method.")] = None,
    plugin: options.Plugins = None,
    labels: options.Labels = None,
    classes: options.Classes = None,
    size: options.Size = None,
    count: options.Count = None,
    norm: Annotated[str | None, Option(help="linf (the default) or l2.")] = None,
    targeted: Annotated[bool | None, Option(help="Aim at the data's targets.")] = None,
    precision: Annotated[str | None, Option(help="auto, bfloat16 or float32.")] = None,
    device: options.Device = None,
    check_labels: Annotated[bool | None, Option(help="Refuse labels that look wrong.")] = None,
    ray_address: options.RayAddress = None,
) -> None:
    """Compare methods, yours too, at equal cost. A flag replaces the file's key."""
    flags: dict[str, Any] = {
        "methods": method, "surrogates": surrogate, "victims": victim, "plugins": plugin,
        "eps": options.split_commas(eps),
        "budgets": [options.number(each, "--budget") for each in options.split_commas(budget)],
        "seeds": [options.number(each, "--seed") for each in options.split_commas(seed)],
        "data": data, "out": out, "labels": labels, "classes": classes, "size": size,
        "count": count, "baseline": baseline, "norm": norm, "targeted": targeted,
        "precision": precision, "device": device, "check_labels": check_labels,
        "ray_address": ray_address,
    }  # fmt: skip
    typed = {key: value for key, value in flags.items() if value not in (None, [])}
    written = {} if file is None else _read(file, list(flags))
    written = {key: value for key, value in written.items() if key not in typed}
    for key, flag in _NEEDED.items():
        require(key in typed or key in written, f"Give {flag}, or the key {key} in a YAML file.")

    from transfer_lib.benchmarking.benchmark import benchmark as run
    from transfer_lib.cli.grid_inputs import loaded_grid

    result = run(**loaded_grid([(file.parent if file else Path(), written), (Path(), typed)]))
    for sheet in result.sheets:
        say(sheet.title)
        show(sheet.header, sheet.methods, sheet.controls)
        say("")
    say(result.sheets[-1].legend)
    attacks = result.outcomes["attack"].nunique()
    say(f"\nComputed {result.new_attacks} of {attacks} attacks. The tables are in {result.folder}")


def _read(file: Path, keys: list[str]) -> dict[str, Any]:
    from transfer_lib.core.yaml_files import read_yaml

    content: dict[str, Any] = read_yaml(file)
    check_keys(content, file.name, (), keys)
    for key, value in content.items():
        require(value is not None, f"In {file.name}, {key} has no value.")
        if key in _KINDS:
            wanted = {str: "text", int: "a whole number above 0", bool: "true or false"}[
                _KINDS[key]
            ]
            fits = type(value) is _KINDS[key] and (type(value) is not int or value > 0)
            require(fits, f"In {file.name}, {key} must be {wanted}, not {value!r}.")
        elif not isinstance(value, list):
            content[key] = [value]
    return content
