#!/usr/bin/env python3
"""Times offramp's OpenCL driver against other drivers in one run, with every result checked.

Needs a C compiler and OpenCL's headers and loader. `cargo xtask speed` builds the driver first and
passes its arguments on to this. docs/speed.md describes the method.
"""

import argparse
import json
import sys
import tempfile
from pathlib import Path

sys.dont_write_bytecode = True

from runner import Failure, contestants, measure, page, programs, report  # noqa: E402

ROOT = Path(__file__).resolve().parents[2]


def parse_arguments():
    parser = argparse.ArgumentParser(description=__doc__, prog="cargo xtask speed")
    add = parser.add_argument
    add("--driver", type=Path, default=ROOT / "target/release/libofframp_opencl.so",
        metavar="LIBRARY", help="offramp's driver")
    add("--peer", action="append", default=[], metavar="[NAME=]PATH",
        help="a driver to compare with: its library, its .icd file, or a directory of those; "
             "may be repeated (default: those installed in /etc/OpenCL/vendors)")
    add("--alone", action="store_true", help="compare with no other driver")
    add("--type", choices=["cpu", "gpu"], default="cpu", help="the kind of device (default: cpu)")
    add("--size", choices=["small", "large"],
        help="of the inputs (default: small for a CPU, large for a GPU)")
    add("--only", type=lambda text: text.split(","), metavar="NAMES",
        help=f"rows or tables, with commas between; the tables are {', '.join(programs.TABLES)}")
    add("--cranelift", action="store_true", help="also time offramp without LLVM")
    add("--scaling", action="store_true", help="also time all threads against one")
    add("--rounds", type=int, default=3, help="turns that each driver gets at a row (default: 3)")
    add("--seconds", type=float, default=0.2, help="length of a turn (default: 0.2)")
    add("--verify", action="store_true",
        help="only check offramp's results, once and at tiny sizes")
    add("--json", type=Path, metavar="FILE", help="save the figures")
    add("--load", type=Path, metavar="FILE", help="measure nothing, and take saved figures")
    add("--publish", metavar="NAME",
        help="replace the tables marked NAME in docs/speed.md; `host` also draws the chart")
    arguments = parser.parse_args()
    if arguments.rounds < 1:
        parser.error("--rounds must be at least 1")
    if arguments.type == "gpu" and (arguments.cranelift or arguments.scaling):
        parser.error("--cranelift and --scaling are for --type cpu")
    arguments.size = arguments.size or {"cpu": "small", "gpu": "large"}[arguments.type]
    if arguments.verify:
        vars(arguments).update(size="tiny", rounds=1, seconds=0, alone=True)
    return arguments


def run(arguments, scratch):
    built = programs.Programs(ROOT / "target/speed", arguments)
    rows = built.rows(arguments.only)
    field = contestants.gather(arguments, built, scratch)
    figures = measure.compare(field, rows, built, arguments)
    if arguments.scaling:
        figures["scaling"] = measure.scaling(field, built, arguments)
    return figures


def load(path):
    try:
        figures = json.loads(path.read_text("utf-8-sig"))
        report.markdown(figures)
    except (ValueError, KeyError, TypeError) as error:
        raise Failure(f"{path} is not a run that --json saved ({error!r})") from error
    return figures


def main():
    arguments = parse_arguments()
    if arguments.load:
        figures = load(arguments.load)
    else:
        with tempfile.TemporaryDirectory(prefix="offramp-speed-") as scratch:
            figures = run(arguments, Path(scratch))
    if arguments.json:
        arguments.json.write_text(json.dumps(figures, indent=1) + "\n")
    if not arguments.verify:
        print(report.markdown(figures))

    failed = report.failed_rows(figures)
    if failed:
        raise Failure(f"offramp failed {', '.join(failed)}")
    if arguments.verify:
        print(f"All {len(figures['rows'])} rows gave the right results.")
    elif arguments.publish:
        page.publish(figures, arguments.publish, ROOT / "docs")


if __name__ == "__main__":
    try:
        main()
    except (Failure, OSError) as error:
        sys.exit(f"error: {error}")
