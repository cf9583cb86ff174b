#!/usr/bin/env python3
"""Adds up a fleet's captures into one JSON Lines profile, on a Dask cluster.

    find /captures -name '*.data' | fleet.py -o sum.jsonl -- --sysroot /symbols

Paths come from standard input, one a line. Every worker needs tracewalk, and must see the captures
and the binaries under the same paths. Options after -- are those of 'tracewalk profile'.

A task changes nothing outside itself, and its result is its profile. So Dask may run it again when
a worker dies, and still no capture is lost or counted twice.
"""

import argparse
import gzip
import json
import os
import subprocess
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Iterable, Optional

import dask.bag
from distributed import Client, LocalCluster

FAN_IN = 16  # profiles that one task merges, which bounds a worker's memory

# A gzipped profile, unless every capture was bad; and what is wrong with each bad one.
Sum = tuple[Optional[bytes], list[str]]


def profile(args: argparse.Namespace, words: list[str]) -> subprocess.CompletedProcess[bytes]:
    """Runs tracewalk, and once more if a signal ended it: the machine may be at fault."""
    command = [args.tracewalk, "profile", "-q", "--format", "jsonl", *words]
    for _ in range(2):
        done = subprocess.run(command, capture_output=True, timeout=args.timeout)
        if done.returncode >= 0:
            break
    return done


def complaint(done: subprocess.CompletedProcess[bytes]) -> str:
    lines = done.stderr.decode(errors="replace").splitlines()
    return lines[-1].removeprefix("tracewalk: ") if lines else f"exit status {done.returncode}"


def count(args: argparse.Namespace, capture: str) -> Sum:
    try:
        done = profile(args, ["--threads", "1", *args.options, "--", capture])
    except subprocess.TimeoutExpired:
        return None, [f"{capture}: not done in {args.timeout} seconds"]
    if done.returncode == 2:
        raise RuntimeError(complaint(done))  # the call is wrong, and not the capture
    if done.returncode:
        return None, [f"{capture}: {complaint(done).removeprefix(capture + ': ')}"]
    if json.loads(done.stdout.partition(b"\n")[0]).get("sampled", False) != args.spe:
        return None, [f"{capture}: SPE and trace do not add up; --spe chooses which to take"]
    return gzip.compress(done.stdout, 1), []


def add_up(args: argparse.Namespace, profiles: list[bytes]) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, str(number)) for number in range(len(profiles))]
        for path, content in zip(paths, profiles):
            path.write_bytes(content)
        done = profile(args, [str(path) for path in paths])
    # Even under -q, tracewalk names an input that it could not read.
    if done.returncode or done.stderr:
        raise RuntimeError(complaint(done))
    return done.stdout


def merge(args: argparse.Namespace, sums: Iterable[Sum]) -> Sum:
    sums = list(sums)
    profiles = [content for content, _ in sums if content]
    faults = [fault for _, its_faults in sums for fault in its_faults]
    if len(profiles) > 1:
        profiles = [gzip.compress(add_up(args, profiles), 1)]
    return next(iter(profiles), None), faults


def as_losses(faults: list[str]) -> bytes:
    """A profile of nothing but losses, so that the sum remembers what it lacks."""
    lines = [{"kind": "profile", "version": 1}]
    lines += [{"kind": "loss", "reason": "malformed_file", "detail": fault, "times": 1}
              for fault in faults]
    return "".join(json.dumps(line) + "\n" for line in lines).encode()


def connect(args: argparse.Namespace, stack: ExitStack) -> Client:
    if args.scheduler:
        return stack.enter_context(Client(args.scheduler))
    # Whoever reaches a Dask port can run code. Its HTTP servers do not follow host=.
    cluster = LocalCluster(n_workers=args.workers, threads_per_worker=1, host="127.0.0.1",
                           worker_dashboard_address="127.0.0.1:0", dashboard_address=None,
                           scheduler_kwargs={"dashboard_address": "127.0.0.1:0"})
    return stack.enter_context(Client(stack.enter_context(cluster)))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__,
                                     formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("-o", dest="output", type=Path, required=True, help="the sum")
    parser.add_argument("--scheduler", help="a cluster's address (default: start a local one)")
    parser.add_argument("--workers", type=int, help="of the local cluster (default: one a core)")
    parser.add_argument("--spe", action="store_true", help="take SPE captures, and not trace")
    parser.add_argument("--timeout", type=int, default=3600, help="seconds for one task")
    parser.add_argument("--tracewalk", default="tracewalk", help="the command on the workers")
    parser.add_argument("options", nargs="*", help="for counting each capture")
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    lines = sys.stdin.buffer.read().removeprefix(b"\xef\xbb\xbf").splitlines()
    captures = sorted({os.path.realpath(os.fsdecode(line)) for line in lines if line.strip()})
    if not captures:
        sys.exit("fleet.py: standard input names no capture")
    if os.path.realpath(args.output) in captures:
        sys.exit(f"fleet.py: {args.output} is one of the captures; give -o another name")
    counted = dask.bag.from_sequence(captures, partition_size=1).map(partial(count, args))
    total = counted.reduction(partial(merge, args), partial(merge, args), split_every=FAN_IN)
    with ExitStack() as stack:
        client = connect(args, stack)
        content, faults = client.compute(total, retries=2).result()
        for fault in sorted(faults):
            print("fleet.py: left out", json.dumps(fault), file=sys.stderr)
        if not content:
            sys.exit("fleet.py: no capture could be counted")
        text = client.submit(add_up, args, [content, as_losses(faults)]).result()
    unfinished = Path(f"{args.output}.{os.getpid()}")
    unfinished.write_bytes(text)
    unfinished.replace(args.output)


if __name__ == "__main__":
    main()
