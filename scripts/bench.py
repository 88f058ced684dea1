#!/usr/bin/env python3
"""Measures a release build against the parse baseline. Usage: bench.py BINARY [BENCHMARK...]"""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

ACCEPTANCE = Path(os.environ.get("ACCEPTANCE", Path(__file__).resolve().parents[2] / "shared/acceptance"))

Command = Sequence[str | Path]


@dataclass
class Cost:
    seconds: float
    megabytes: float


def run(command: Command) -> Cost:
    started = time.perf_counter()
    process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - started
    # 1 only says that there are findings.
    if os.waitstatus_to_exitcode(status) not in (0, 1):
        sys.exit(f"{command[:3]} failed")
    return Cost(seconds, usage.ru_maxrss / 1000)


def compare(commands: Sequence[Command], rounds: int) -> list[Cost]:
    """Median time and peak memory of each command. They take turns, so a busy machine slows them alike."""
    samples = [[run(command) for command in commands] for _ in range(rounds + 1)][1:]
    return [Cost(statistics.median(it.seconds for it in own), max(it.megabytes for it in own)) for own in zip(*samples)]


def make_fleet(scratch: Path, size: int) -> Path:
    fleet = scratch / f"fleet-{size}"
    if not fleet.exists():
        run([sys.executable, ACCEPTANCE / "make_fleet.py", fleet, str(size)])
    return fleet


def baseline(fleet: Path) -> Command:
    return [sys.executable, ACCEPTANCE / "parse_baseline.py", fleet]


def check(binary: Path, scratch: Path) -> None:
    small, large = make_fleet(scratch, 200), make_fleet(scratch, 2000)
    checks: list[Command] = [[binary, "check", "--format", "json", *sorted(fleet.iterdir())] for fleet in (small, large)]
    parse, few, many = compare([baseline(small), *checks], rounds=15)
    print(f"baseline, 200 repositories: {parse.seconds:.3f} s")
    print(f"check, 200: {few.seconds:.3f} s, {few.seconds / parse.seconds:.2f} of the baseline, {few.megabytes:.0f} MB")
    print(f"check, 2000: {many.seconds:.3f} s, {many.seconds / few.seconds:.1f} times as long, {many.megabytes:.0f} MB")


BENCHMARKS: dict[str, Callable[[Path, Path], None]] = {"check": check}

if __name__ == "__main__":
    if not (ACCEPTANCE / "make_fleet.py").exists():
        sys.exit(f"{ACCEPTANCE} has no make_fleet.py; set ACCEPTANCE to the acceptance suite's directory")
    with tempfile.TemporaryDirectory() as directory:
        for name in sys.argv[2:] or BENCHMARKS:
            BENCHMARKS[name](Path(sys.argv[1]).resolve(), Path(directory))
