#!/bin/sh
# Runs a command beside a two-node Ray cluster on loopback. Start it in namespaces of its own:
#   unshare --map-root-user --net --pid --fork --kill-child --mount-proc sh two_nodes.sh COMMAND...
# Neither node can see the working directory.
set -eu
ip link set lo up
export RAY_USAGE_STATS_ENABLED=0 OMP_NUM_THREADS=1
RAY_AUTH_MODE=token RAY_AUTH_TOKEN=$(cat /proc/sys/kernel/random/uuid)
export RAY_AUTH_MODE RAY_AUTH_TOKEN
here=$(pwd)
node() {
    unshare --mount sh -c 'cd / && mount -t tmpfs none "$0" && exec ray start "$@"' "$here" \
        --node-ip-address 127.0.0.1 --num-cpus 1 --object-store-memory 200000000 \
        --disable-usage-stats "$@" >/dev/null
}
node --head --port 6379 --include-dashboard false --min-worker-port 11000 --max-worker-port 11999
node --address 127.0.0.1:6379 --min-worker-port 12000 --max-worker-port 12999
"$@"
