"""Every method that a peer has: our whole `tl.attack` call beside the faster peer's."""

import argparse

import pandas as pd
from scipy.stats import gmean

from benchmarks.peers import PEERS, WORK
from benchmarks.report import report
from benchmarks.timing import Job, timer
from transfer_lib.core.runtime import choose_device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--method", nargs="+", choices=WORK, help="measure only these again")
    parser.add_argument("--passes", type=int, default=160, help="in each job")
    given, device, rows = parser.parse_args(), choose_device().type, []
    chosen = given.method
    with timer() as timed:
        for name in chosen or WORK:
            work = WORK[name]
            images, sizes = given.passes // work.passes, (2, 4, 8) if device == "cpu" else (8,)
            job = Job(name, work.model, device, images, work.steps, 2, sizes, brief=True)
            timings = timed(job, [*(peer for peer in PEERS if peer in work.peers), "auto"])
            (peer, theirs), (_, ours) = timings.items()
            # Where we skip a pass that the peer makes, we take no credit for it.
            ours_ms = 1000 * ours.seconds / images / min(ours.passes or work.passes, work.passes)
            peer_ms = 1000 * theirs.seconds / images / work.passes
            rows.append((name, work.model, peer, theirs.batch_size, peer_ms, ours_ms))
    table = pd.DataFrame(
        rows, columns=["method", "model", "peer", "batch_size", "peer_ms", "our_ms"]
    )
    table["times_faster_peer"] = table["peer_ms"] / table["our_ms"]
    report(f"methods-{device}", table, partly=bool(chosen))
    print(f"Geometric mean: {gmean(table['times_faster_peer']):.2f}")


if __name__ == "__main__":
    main()
