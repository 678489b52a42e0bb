"""Python in a process of its own, forked from one that has imported the slow libraries.

That process imports none of our code, so each run reads it anew from its own folder.
"""

import multiprocessing
import os
import runpy
import sys
import tempfile
from pathlib import Path
from subprocess import CompletedProcess


def python(*arguments, cwd, env):
    """Takes `-m module` or a script, and their arguments. Both streams come as `stdout`."""
    from transfer_lib.pipeline.warm import SLOW_IMPORTS  # not at the top, which each run reads

    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(list(SLOW_IMPORTS))
    with tempfile.NamedTemporaryFile() as log:
        process = context.Process(target=_run, args=(list(arguments), cwd, dict(env), log.name))
        process.start()
        process.join()
        return CompletedProcess(arguments, process.exitcode, Path(log.name).read_text(), "")


def _run(arguments, cwd, env, log):
    for stream in (1, 2):
        os.dup2(os.open(log, os.O_WRONLY | os.O_APPEND), stream)
    os.chdir(cwd)
    os.environ.update(env)
    sys.path.insert(0, str(cwd))
    assert "transfer_lib" not in sys.modules
    as_module = arguments[0] == "-m"
    sys.argv = arguments[as_module:]
    (runpy.run_module if as_module else runpy.run_path)(sys.argv[0], run_name="__main__")
