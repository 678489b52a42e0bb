"""The device, the precision, and the process state that a run needs and then gives back."""

import ctypes
import os
import platform
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import torch

from transfer_lib.core.errors import InputError, require, unknown

# "reference" is float32 on the model as it is: slower, and rounded as other libraries round.
PRECISIONS = {"bfloat16": torch.bfloat16, "float32": torch.float32, "reference": torch.float32}

Device = str | torch.device | None

_PIXELS_PER_BATCH = {"cpu": 8 * 224 * 224, "cuda": 64 * 224 * 224}
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _MIB = -1, -3, 2**20


def choose_device(device: Device = None) -> torch.device:
    if device is None:
        device = "cuda" if torch.cuda.is_available() else "cpu"
    try:
        chosen = torch.device(device)
    except RuntimeError as error:
        raise InputError(f"Unknown device {device!r}. Use 'cpu' or 'cuda'.") from error
    require(
        chosen.type != "cuda" or torch.cuda.is_available(),
        "PyTorch sees no GPU. Leave device= out to run on the CPU.",
    )
    try:
        torch.empty(0, device=chosen)
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {device!r} here.") from error
    return chosen


def choose_precision(precision: str, device: torch.device) -> str:
    """Resolve "auto" to bfloat16 where the hardware has it; emulated, it is slower."""
    if precision in PRECISIONS:
        return precision
    if precision != "auto":
        raise unknown("precision", precision, ["auto", *PRECISIONS])
    if device.type == "cuda":
        native = torch.cuda.get_device_capability(device) >= (8, 0)
    else:
        native = (
            device.type == "cpu"
            and torch.cpu._is_avx512_bf16_supported()
            and torch.backends.mkldnn.is_available()
            and torch.ops.mkldnn._is_mkldnn_bf16_supported()
        )
    return "bfloat16" if native else "float32"


def choose_batch_size(batch_size: int | None, device: torch.device, pixels: int) -> int:
    """Images per forward pass. It never depends on free memory, so that results repeat."""
    if batch_size is None:
        room = _PIXELS_PER_BATCH.get(device.type, _PIXELS_PER_BATCH["cpu"])
        return min(max(room // pixels, 1), 64)
    require(isinstance(batch_size, int) and batch_size > 0, "batch_size must be 1 or more.")
    return batch_size


def describe_device(device: torch.device) -> str:
    if device.type == "cuda":
        return torch.cuda.get_device_name(device)
    capability = torch.backends.cpu.get_cpu_capability()
    return f"{platform.machine()} CPU, {capability}, {torch.get_num_threads()} threads"


@contextmanager
def isolated(device: torch.device, seed: int = 0) -> Iterator[None]:
    """Run repeatably, whatever modes the caller has on, and leave their state as it was."""
    gpus = [device] if device.type == "cuda" else []
    with ExitStack() as stack:
        stack.enter_context(torch.inference_mode(False))
        stack.enter_context(torch.enable_grad())
        stack.enter_context(torch.random.fork_rng(devices=gpus))
        # For training, and for models that draw random numbers themselves.
        torch.default_generator.manual_seed(seed)
        if device.type in ("cpu", "cuda"):
            stack.enter_context(torch.autocast(device.type, enabled=False))
        if gpus:
            stack.enter_context(torch.cuda.device(device))
            torch.cuda.manual_seed(seed)
            stack.enter_context(deterministic_kernels())
        elif platform.libc_ver()[0] == "glibc":
            stack.enter_context(_retained_heap())
        yield


@contextmanager
def deterministic_kernels() -> Iterator[None]:
    """Deterministic CUDA kernels only, and float32 that is not TF32."""
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")
    backends = torch.backends
    wanted = [
        (backends.cudnn, "benchmark", False),
        (backends.cudnn.conv, "fp32_precision", "ieee"),  # type: ignore[attr-defined]
        (backends.cuda.matmul, "fp32_precision", "ieee"),
        (torch.utils.deterministic, "fill_uninitialized_memory", False),
    ]
    with ExitStack() as stack:
        for owner, flag, value in wanted:
            stack.callback(setattr, owner, flag, getattr(owner, flag))
            setattr(owner, flag, value)
        stack.callback(
            torch.use_deterministic_algorithms,
            torch.are_deterministic_algorithms_enabled(),
            warn_only=torch.is_deterministic_algorithms_warn_only_enabled(),
        )
        torch.use_deterministic_algorithms(True)
        yield


@contextmanager
def _retained_heap() -> Iterator[None]:
    """Stop glibc from handing activations back to the kernel, to fault them in again each step."""
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 32 * _MIB)
    libc.mallopt(_M_TRIM_THRESHOLD, 2047 * _MIB)
    try:
        yield
    finally:
        # 32 and 64 MiB are the ceilings to which glibc raises these thresholds by itself.
        libc.mallopt(_M_TRIM_THRESHOLD, 64 * _MIB)
        libc.malloc_trim(64 * _MIB)
