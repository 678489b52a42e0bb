"""A real two-node Ray cluster, in a network namespace of its own."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.desk import COMMAND, files, invoke, model, write_photos

NAMESPACES = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child", "--mount-proc"]

# On a worker, it notes where it runs, and the first one to run it kills its own process.
FRAGILE = """
import os, pathlib, signal, sys

@dataclass(frozen=True)
class Fragile(tl.View):
    def __call__(self, images, copy, batch):
        if sys.argv[0].endswith("default_worker.py"):
            notes = pathlib.Path(os.environ["NOTES"])
            node = sys.modules["ray"].get_runtime_context().get_node_id()
            (notes / f"node-{node}").write_text(str(os.listdir(os.environ["DESK"])))
            try:
                (notes / "killed").touch(exist_ok=False)
                os.kill(os.getpid(), signal.SIGKILL)
            except FileExistsError:
                pass
        return images

FRAGILE = tl.Method("fragile", (Fragile(),))
"""
GRID = [
    "benchmark", "--plugin", "mine.py", "--method", "jitter+fragile+mi", "--method", "dim+fragile",
    "--budget", "2,3", "--surrogate", model("a"), "--victim", model("b"), "--victim", model("c"),
    "--data", "many", "--out",
]  # fmt: skip


def test_two_nodes_without_our_disk_give_the_local_results_though_a_worker_is_killed(desk):
    write_photos(desk / "many", 135)
    Path("mine.py").write_text(Path("mine.py").read_text() + FRAGILE)
    (notes := desk.parent / "notes").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"], "/usr/sbin"])
    with tempfile.TemporaryDirectory() as short:  # for Ray's sockets
        env = os.environ | {"PATH": path, "OMP_NUM_THREADS": "1", "RAY_TMPDIR": short}
        env |= {"NOTES": str(notes), "DESK": str(desk)}
        cluster = ["unshare", *NAMESPACES, "sh", str(Path(__file__).with_name("two_nodes.sh"))]
        with subprocess.Popen([COMMAND, *GRID, "local"], env=env) as local:
            command = [*cluster, COMMAND, *GRID, "spread", "--ray-address", "127.0.0.1:6379"]
            subprocess.run(command, env=env, check=True, timeout=400)
    assert local.returncode == 0
    assert (notes / "killed").exists()
    assert [each.read_text() for each in notes.glob("node-*")] == ["[]", "[]"]
    assert files("spread") == files("local")


def test_an_address_without_a_port_is_a_message(desk):
    arguments = ["--surrogate", model("a"), "--victim", model("b"), "--data", "photos"]
    printed = invoke(
        "benchmark", "--method", "mi", *arguments, "--out", "out", "--ray-address", "head", status=1
    )
    assert "HOST:PORT" in printed
