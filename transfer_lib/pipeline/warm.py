"""`python -m transfer_lib.pipeline.warm COMMAND`: run it, and let its stages skip their imports.

Importing torch, timm and pandas takes longer than many a stage. This process imports them once and
forks for each stage. It imports none of our code that a stage uses, so an edit is never missed.
"""

import gc
import json
import os
import runpy
import select
import socket
import subprocess
import sys
import tempfile
import threading
import traceback
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

ADDRESS = "TRANSFER_LIB_WARM"

SLOW_IMPORTS = (
    "timm",
    "torch._inductor.config",
    "pandas",
    "scipy.stats",
    "skimage.metrics",
    "seaborn",
)
_STREAMS = (0, 1, 2)


def run_here(arguments: Sequence[str]) -> int | str:
    stage = arguments[0] if arguments else ""
    if not Path(__file__).with_name(f"{stage}.py").is_file():
        return f"error: {stage!r} is no stage. See docs/pipeline.md."
    sys.argv = list(arguments)
    runpy.run_module(f"transfer_lib.pipeline.{stage}", run_name="__main__")
    return 0


def hand_over(arguments: Sequence[str]) -> int:
    """Have the warm process run a stage on our streams, and return its exit status."""
    with socket.socket(socket.AF_UNIX) as line:
        line.connect(os.environ[ADDRESS])
        socket.send_fds(line, [b"."], _STREAMS)
        line.sendall(json.dumps([str(Path.cwd()), arguments]).encode() + b"\n")
        return 0 if line.recv(1) == b"0" else 1


def _serve(line: socket.socket) -> None:
    for stream, given in zip(_STREAMS, socket.recv_fds(line, 1, len(_STREAMS))[1], strict=True):
        os.dup2(given, stream)
    folder, arguments = json.loads(line.makefile().readline())
    os.chdir(folder)

    def end_with_the_caller() -> None:
        line.recv(1)
        os._exit(1)

    threading.Thread(target=end_with_the_caller, daemon=True).start()
    try:
        fault = run_here(arguments)
    except SystemExit as stop:
        fault = stop.code or 0
    except Exception:
        fault = traceback.format_exc()
    if isinstance(fault, str):
        print(fault, file=sys.stderr)
    sys.stdout.flush()
    line.sendall(b"1" if fault else b"0")


def main(command: Sequence[str]) -> int:
    for name in SLOW_IMPORTS:
        import_module(name)
    # tqdm's own lock is a semaphore, which a forked stage would leave behind.
    import_module("tqdm").tqdm.set_lock(threading.RLock())
    gc.freeze()
    # Only this user can enter the folder, and so reach the socket.
    with tempfile.TemporaryDirectory() as folder, socket.socket(socket.AF_UNIX) as door:
        door.bind(address := f"{folder}/stages")
        door.listen()
        with subprocess.Popen(command, env=os.environ | {ADDRESS: address}) as running:
            while running.poll() is None:
                if select.select([door], [], [], 0.2)[0]:
                    with door.accept()[0] as line:
                        if not (child := os.fork()):
                            try:
                                _serve(line)
                            finally:
                                os._exit(0)  # or it would go on as a second server
                    os.waitpid(child, 0)
    gc.unfreeze()  # or triton would report its objects as leaked, at exit
    return running.returncode


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
