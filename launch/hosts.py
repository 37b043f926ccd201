"""Runs one audit or craft on several hosts: python -m launch.hosts [FLAGS] audit ...

Start it on every host, with the same files at the same paths. Under Slurm and on TPU VMs it needs no flags.
The first host writes the results.
"""

import argparse
import io
import tempfile
from contextlib import redirect_stdout

import jax
from jax.experimental.multihost_utils import sync_global_devices

from launch.gpu_shares import require_gpus, slurm_task_gpus
from launch.script import plain_errors
from poison_jax.cache.process import start_run
from poison_jax.cli.main import main as poison_jax


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--coordinator", metavar="HOST:PORT", help="where the first host listens")
    parser.add_argument("--hosts", type=int, help="how many there are")
    parser.add_argument("--index", type=int, help="this one's number, from 0")
    parser.add_argument("--all-write", action="store_true", help="for hosts that share no disk")
    parser.add_argument("command", choices=["audit", "craft"])
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    flags = parser.parse_args()
    place = flags.coordinator, flags.hosts, flags.index
    if place.count(None) not in (0, len(place)):
        parser.error("give all of --coordinator, --hosts and --index, or none")
    # Unless it is told otherwise, JAX probes for a cluster and listens on every interface.
    told = {"cluster_detection_method": "deactivate", "coordinator_bind_address": flags.coordinator}
    gpus = slurm_task_gpus()
    jax.distributed.initialize(*place, local_device_ids=gpus, **told if flags.coordinator else {})
    with plain_errors():
        start_run()
        require_gpus(len(gpus or ()))
    # Hosts have only 30 seconds to meet for their first exchange, so it must come before any work.
    sync_global_devices("joined")
    if jax.process_index() == 0 or flags.all_write:
        return poison_jax([flags.command, *flags.arguments])
    with tempfile.TemporaryDirectory() as unused, redirect_stdout(io.StringIO()):
        return poison_jax([flags.command, *flags.arguments, f"--out={unused}"])


if __name__ == "__main__":
    raise SystemExit(main())
