"""Gives each contestant its turns, and keeps the best figure of each row."""

import os
import subprocess
import sys

from . import OURS, PLAIN_C
from .programs import SUITES

TIME_UNITS = ["ms", "us"]
HUNG_SECONDS = 300
# The rows that arithmetic alone limits, and so should gain from every core.
YARDSTICK_ROW = "multiply_add"
SCALING_ROWS = [YARDSTICK_ROW, "julia", "sha1", "montecarlo", "particles"]


def best(figures, unit):
    """The best figure, or None if any turn failed."""
    if None in figures:
        return None
    return min(figures) if unit in TIME_UNITS else max(figures)


def turn(contestant, rows, programs, settings=None):
    """Measures rows of one suite in one process. A row that failed has None."""
    command = programs.plain() if contestant.name == PLAIN_C else programs.harness(rows[0].suite)
    names = [row.name for row in rows]
    environment = {**contestant.environment, **(settings or {})}
    try:
        done = subprocess.run([*command, *names], env=environment, capture_output=True, text=True,
                              errors="replace", timeout=HUNG_SECONDS)
        output, complaint = done.stdout, f"status {done.returncode}\n{done.stderr}"
    except subprocess.TimeoutExpired:
        output, complaint = "", f"no answer in {HUNG_SECONDS} seconds"
    printed = dict(line.split("\t", 1) for line in output.splitlines() if "\t" in line)
    missing = [name for name in names if name not in printed]
    if missing:
        print(f"{contestant.name} failed {', '.join(missing)}: {complaint}", file=sys.stderr)
    return {row: float(printed[row.name]) if row.name in printed else None for row in rows}


def batches(rows, device_type):
    """On a CPU the drivers alternate at each row, so that they meet the same load from others.
    Opening a GPU takes about a second, so there they alternate at each table."""
    if device_type == "cpu":
        return [[row] for row in rows]
    tables = dict.fromkeys(row.table for row in rows)
    return [[row for row in rows if row.table == table] for table in tables]


def compare(field, rows, programs, arguments):
    """The figures of a run, in the form that --json saves."""
    taken = {row: {} for row in rows}
    for done in range(arguments.rounds):
        print(f"Round {done + 1} of {arguments.rounds}", file=sys.stderr)
        for batch in batches(rows, arguments.type):
            for contestant in field[::-1] if done % 2 else field:
                if batch[0].table in contestant.tables:
                    for row, figure in turn(contestant, batch, programs).items():
                        taken[row].setdefault(contestant.name, []).append(figure)
    return {
        "device": field[0].device,
        "threads": len(os.sched_getaffinity(0)) if arguments.type == "cpu" else None,
        "size": arguments.size,
        "rounds": arguments.rounds,
        "seconds": arguments.seconds,
        "versions": {each.name: each.version for each in field if each.version},
        "rows": [
            {"name": row.name, "table": row.table, "unit": row.unit,
             "figures": {name: best(figures, row.unit) for name, figures in taken[row].items()}}
            for row in rows
        ],
    }


def gain(contestant, row, programs, rounds):
    """How many times faster all threads are than one."""
    one_thread = {"OFFRAMP_THREADS": "1", "OMP_NUM_THREADS": "1"}
    alone, together = [], []
    for _ in range(rounds):
        alone.append(turn(contestant, [row], programs, one_thread)[row])
        together.append(turn(contestant, [row], programs)[row])
    return None if None in alone + together else max(together) / max(alone)


def scaling(field, programs, arguments):
    """offramp's gain on each compute-bound row, and that of plain threads. The inputs are large,
    since small ones have too few groups for many cores."""
    programs = programs.with_size("large")
    by_name = {contestant.name: contestant for contestant in field}
    rows = {row.name: row for row in programs.rows(SUITES)}
    gains = {name: gain(by_name[OURS], rows[name], programs, arguments.rounds)
             for name in SCALING_ROWS}
    plain = gain(by_name[PLAIN_C], rows[YARDSTICK_ROW], programs, arguments.rounds)
    return {"rows": gains, "plain": plain}
