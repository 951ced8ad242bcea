"""Compiles the C programs: the harness with each suite of cases, and the plain-C yardstick."""

import os
import subprocess
from argparse import Namespace
from dataclasses import dataclass
from pathlib import Path

from . import Failure

SOURCES = Path(__file__).resolve().parents[1]
SUITES = ["classic", "varied", "images", "peak"]
TABLES = [*SUITES, "latency"]
# The suite whose kernels the latency table builds.
LATENCY_SUITE = "classic"


@dataclass(frozen=True)
class Row:
    name: str
    unit: str
    table: str
    suite: str


class Programs:
    def __init__(self, directory, arguments):
        self.directory = directory
        self.arguments = arguments
        directory.mkdir(parents=True, exist_ok=True)

    def with_size(self, size):
        return Programs(self.directory, Namespace(**{**vars(self.arguments), "size": size}))

    def compile(self, name, inputs, flags):
        """The path of a program, which is compiled unless it is newer than all its inputs."""
        program = self.directory / name
        changed = max(path.stat().st_mtime for path in inputs)
        if not program.exists() or program.stat().st_mtime < changed:
            partial = program.with_suffix(f".{os.getpid()}")
            sources = [path for path in inputs if path.suffix == ".c"]
            command = [os.environ.get("CC", "cc"), "-Wall", *sources, "-o", partial, *flags, "-lm"]
            if subprocess.run(command).returncode:
                raise Failure(f"cannot compile the program for `{name}`")
            partial.replace(program)
        return program

    def harness(self, suite):
        """The command that measures the rows of `suite` whose names are added to it."""
        inputs = [*(SOURCES / "harness").iterdir(), SOURCES / suite / "cases.h"]
        flags = ["-O2", f'-DCASES="../{suite}/cases.h"', "-lOpenCL"]
        given = self.arguments
        return [self.compile(suite, inputs, flags), "--kernels", SOURCES / suite,
                "--type", given.type, "--size", given.size, "--seconds", str(given.seconds)]

    def plain(self):
        """The same for the yardstick."""
        flags = ["-O3", "-march=native", "-ffp-contract=fast", "-fopenmp"]
        return [self.compile("plain", [SOURCES / "peak/plain.c"], flags), self.arguments.size]

    def rows(self, only):
        """Every row, or those that `only` names by themselves or by their table."""
        rows = []
        for suite in SUITES:
            listing = subprocess.check_output([*self.harness(suite), "--list"], text=True)
            for name, kind, unit in (line.split("\t") for line in listing.splitlines()):
                if kind == "kernel":
                    rows.append(Row(name, unit, suite, suite))
                elif suite == LATENCY_SUITE:
                    rows.append(Row(name, unit, "latency", suite))
        known = [*TABLES, *(row.name for row in rows)]
        for name in only or []:
            if name not in known:
                raise Failure(f"`{name}` is none of {', '.join(known)}")
        return [row for row in rows if not only or row.name in only or row.table in only]
