"""Who takes part in a run. Each driver is the only one that its processes can see."""

import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from . import OURS, OURS_ON_CRANELIFT, PLAIN_C, Failure
from .programs import LATENCY_SUITE, SUITES, TABLES

INSTALLED = Path("/etc/OpenCL/vendors")


@dataclass
class Contestant:
    name: str
    environment: dict
    tables: list
    device: str = ""
    version: str = ""


def driver(name, library, scratch, settings, tables=TABLES):
    """A contestant with a vendors directory of its own, and kernel caches that start empty."""
    home = Path(tempfile.mkdtemp(dir=scratch))
    (home / "driver.icd").write_text(f"{library}\n")
    environment = {**os.environ, **settings, "OCL_ICD_VENDORS": f"{home}/"}
    environment.pop("OCL_ICD_FILENAMES", None)
    for cache in ["XDG_CACHE_HOME", "OFFRAMP_CACHE_DIR", "POCL_CACHE_DIR", "CUDA_CACHE_PATH"]:
        environment[cache] = str(home / cache.lower())
    return Contestant(name, environment, tables)


def registered(icd):
    """The library that an .icd file names, and the settings in a file `env` beside it."""
    settings = icd.with_name("env")
    lines = settings.read_text("utf-8-sig").splitlines() if settings.is_file() else []
    pairs = (line.strip().split("=", 1) for line in lines if "=" in line)
    return icd.read_text("utf-8-sig").strip(), dict(pairs)


def peers_at(argument):
    """The name, library and settings of each driver that a --peer argument stands for."""
    name, _, place = argument.rpartition("=")
    path = Path(place)
    if path.is_dir():
        files = sorted(path.rglob("*.icd"))
        if not files:
            raise Failure(f"{path} has no .icd file")
        for icd in files:
            own_name = icd.stem if icd.parent == path else icd.parent.name
            yield name if name and len(files) == 1 else own_name, *registered(icd)
    elif path.suffix == ".icd":
        yield name or path.stem, *registered(path)
    else:
        # A bare name is left for the dynamic loader to find.
        yield name or path.name, path.resolve() if path.exists() else place, {}


def has_device(contestant, programs):
    """Asks the driver for its device's name and its version."""
    command = [*programs.harness(LATENCY_SUITE), "--device"]
    answer = subprocess.run(command, env=contestant.environment, capture_output=True, text=True)
    if answer.returncode:
        print(f"{contestant.name}: {answer.stderr.strip()}", file=sys.stderr)
        return False
    contestant.device, contestant.version = answer.stdout.splitlines()[-1].split("\t")
    return True


def gather(arguments, programs, scratch):
    """offramp, then the others. An installed driver with no such device is left out."""
    if not arguments.driver.is_file():
        raise Failure(f"{arguments.driver} does not exist; build it, or name it with --driver")
    library = arguments.driver.resolve()
    field = [driver(OURS, library, scratch, {})]
    if arguments.cranelift:
        field.append(driver(OURS_ON_CRANELIFT, library, scratch, {"OFFRAMP_LLVM": "none"}, SUITES))
    for argument in [] if arguments.alone else arguments.peer:
        field += [driver(name, at, scratch, settings) for name, at, settings in peers_at(argument)]
    for contestant in field:
        if not has_device(contestant, programs):
            raise Failure(f"{contestant.name} has no {arguments.type.upper()} device")

    if not arguments.alone and not arguments.peer:
        for icd in sorted(INSTALLED.glob("*.icd")):
            at, settings = registered(icd)
            peer = driver(icd.stem, at, scratch, settings)
            if OURS not in at and has_device(peer, programs):
                field.append(peer)
    if arguments.type == "cpu" and not arguments.verify:
        field.append(Contestant(PLAIN_C, dict(os.environ), ["peak"]))

    names = [contestant.name for contestant in field]
    if len(set(names)) != len(names):
        raise Failure(f"the names {', '.join(names)} are not all different; use --peer NAME=PATH")
    return field
