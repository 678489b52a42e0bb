"""Networks in files that hold their graph too: torch.export's, and ONNX."""

import hashlib
import io
import json
import re
import zipfile
from collections.abc import Callable
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from transfer_lib.core.errors import require
from transfer_lib.core.pixels import Size

# The entries of a .pt2 archive that torch reads as JSON, text or raw numbers.
_INERT = re.compile(
    r"archive_format|archive_version|byteorder|\.data/(version|serialization_id)|models/model\.json"
    r"|data/weights/(model_weights_config\.json|weight_\d+)"
    r"|data/constants/(model_constants_config\.json|tensor_\d+)"
)


class ExportedNetwork(nn.Module):
    """A torch.export program that takes any number of images."""

    def __init__(self, archive: bytes) -> None:
        super().__init__()
        self.archive = archive
        program = torch.export.load(io.BytesIO(archive))
        inputs = program.graph_signature.user_inputs
        examples = [node.meta["val"] for node in program.graph.nodes if node.name in inputs]
        require(
            len(examples) == 1 and examples[0].ndim == 4,
            "It must take one input, of shape (N, 3, H, W).",
        )
        require(
            not any(map(_trains, program.graph.nodes)),
            "It was exported in training mode. Call .eval() first.",
        )
        self.batch, _, *sides = (each if type(each) is int else None for each in examples[0].shape)
        self.size = _size(sides)
        self.program = program.module(check_guards=False)

    def forward(self, images: Tensor) -> Tensor:
        moved = [
            n
            for n in self.program.graph.nodes
            if n.kwargs.get("device", images.device) != images.device
        ]
        for node in moved:
            node.update_kwarg("device", images.device)
        if moved:
            self.program.recompile()
        return _in_batches(self.program, images, self.batch)

    def train(self, mode: bool = True) -> Self:
        return self  # the graph has one mode, and refuses the question

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedNetwork, (self.archive,), self.state_dict()

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.load_state_dict(state)


class OnnxNetwork(nn.Module):
    """An ONNX graph on the CPU. It has no gradient, so it can only be a victim."""

    differentiable = False

    def __init__(self, graph: bytes) -> None:
        super().__init__()
        self.graph = graph
        # The weights are inside the graph, so this is what identifies them.
        self.register_buffer("sha256", torch.tensor(list(hashlib.sha256(graph).digest())))
        inputs = self._session.get_inputs()
        require(
            len(inputs) == 1 and len(inputs[0].shape) == 4 and inputs[0].type == "tensor(float)",
            "It must take one float32 input, of shape (N, 3, H, W) or (N, H, W, 3).",
        )
        self.batch, *sides = (each if type(each) is int else None for each in inputs[0].shape)
        self.channels_last = sides[0] != 3 and sides[2] == 3
        self.size = _size(sides[:2] if self.channels_last else sides[1:])

    @cached_property
    def _session(self) -> Any:
        import onnxruntime

        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = torch.get_num_threads()
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        return onnxruntime.InferenceSession(self.graph, options, ["CPUExecutionProvider"])

    def forward(self, images: Tensor) -> Tensor:
        def run(batch: Tensor) -> Tensor:
            feed = {self._session.get_inputs()[0].name: batch.contiguous().numpy()}
            return torch.from_numpy(self._session.run(None, feed)[0])

        inputs = images.permute(0, 2, 3, 1) if self.channels_last else images
        return _in_batches(run, inputs.detach().cpu(), self.batch).to(images.device)

    def __reduce__(self) -> tuple[Any, ...]:
        return OnnxNetwork, (self.graph,)


def from_export(path: Path) -> ExportedNetwork:
    """torch.export.load would unpickle some entries, so it gets a copy without any such."""
    inert = io.BytesIO()
    with zipfile.ZipFile(path) as given, zipfile.ZipFile(inert, "w") as copy:
        entries = {name.partition("/")[2]: name for name in given.namelist()}
        require(
            "models/model.json" in entries, "Write it with torch.export.save of torch 2.9 or later."
        )
        for name in filter(_INERT.fullmatch, entries):
            content = given.read(entries[name])
            if name.endswith("_config.json"):
                require(
                    not any(
                        each["use_pickle"]
                        or not re.fullmatch(r"(weight|tensor)_\d+", each["path_name"])
                        for each in json.loads(content)["config"].values()
                    ),
                    "It holds pickled objects, which could run any code. Export plain tensors.",
                )
            copy.writestr(zipfile.ZipInfo(f"model/{name}"), content)
        copy.writestr(zipfile.ZipInfo("model/data/sample_inputs/model.pt"), b"")
    return ExportedNetwork(inert.getvalue())


def from_onnx(path: Path) -> OnnxNetwork:
    require(
        find_spec("onnx") and find_spec("onnxruntime"),
        "ONNX files need the 'onnx' extra: pip install onnx onnxruntime",
    )
    import onnx

    return OnnxNetwork(onnx.load(path).SerializeToString())


def _size(sides: list[int | None]) -> Size | None:
    height, width = sides
    return (height, width) if height and width else None


def _trains(node: torch.fx.Node) -> bool:
    schema = getattr(node.target, "_schema", None)
    given = dict(zip((a.name for a in schema.arguments), node.args, strict=False)) if schema else {}
    return bool(given.get("training") or (given.get("train") and given.get("p")))


def _in_batches(run: Callable[[Tensor], Any], images: Tensor, size: int | None) -> Tensor:
    """A graph with a fixed batch size gets that many images, the last ones repeated."""
    outputs = []
    for part in images.split(size or len(images)):
        missing = (size or len(part)) - len(part)
        output = run(torch.cat([part, part[-1:].expand(missing, -1, -1, -1)]))
        outputs.append(getattr(output, "logits", output)[: len(part)])
    return torch.cat(outputs)
