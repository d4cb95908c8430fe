"""Checks and times Framewise on a GPU host that has PyTorch, transformers and CUDA 13, and no network.

Run it in the unpacked bundle. Each step has a time limit, and its result is saved when it ends, failed or not.
"""

import argparse
import importlib
import json
import os
import shutil
import sys
import tarfile
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import workloads
from workloads import Host

HERE = Path(__file__).resolve().parent

# In order, with the seconds that each may take beyond what the earlier ones left unused. Making weights and videos
# counts towards the first step to need them.
STEPS: dict[str, tuple[int, Callable[[Host], Any]]] = {
    "logits": (100, workloads.logits),
    "whisper": (60, workloads.whisper),
    "short": (100, workloads.short_answers),
    "long": (80, workloads.long_answers),
    "attention": (70, workloads.attention_forms),
    "batching": (30, workloads.batching),
    "tower": (30, workloads.tower),
    "transformers": (70, workloads.transformers),
    "nvdec": (25, workloads.nvdec),
}


def unpack(work: Path, null_device: str | None) -> dict[str, str]:
    """Unpacks the programs, and returns the environment in which they find their libraries."""
    for archive in HERE.glob("*.tar.xz"):
        stamp = work / f"{archive.name}.{archive.stat().st_mtime_ns}"
        if not stamp.exists():
            with tarfile.open(archive) as files:
                files.extractall(work, filter="data")
            stamp.touch()
    # PyTorch's wheels bring CUDA and cuDNN.
    nvidia = Path(importlib.import_module("nvidia").__path__[0])
    libraries = [null_device] if null_device else [f"{nvidia}/cu13/lib", f"{nvidia}/cudnn/lib"]
    search_path = [f"{work}/lib", *libraries, os.environ.get("LD_LIBRARY_PATH")]
    return os.environ | {"LD_LIBRARY_PATH": ":".join(filter(None, search_path))}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("steps", nargs="*", help=f"default: {' '.join(STEPS)}")
    parser.add_argument("--out", type=Path, default=Path("gpu-check.json"), help="the file of results")
    parser.add_argument("--work", type=Path, help="a folder to keep weights and videos in between runs (20 GB)")
    parser.add_argument("--rehearse", metavar="DIR", help="run at a small size on the null device in this folder")
    args = parser.parse_args()
    if unknown := set(args.steps) - set(STEPS):
        parser.error(f"unknown steps: {' '.join(unknown)}")

    work = args.work or Path(tempfile.mkdtemp(prefix="gpu-check-"))
    work.mkdir(exist_ok=True)
    results: dict[str, Any] = {"rehearsal": bool(args.rehearse)}
    try:
        environment = unpack(work, args.rehearse)
        deadline = time.monotonic()
        for name in args.steps or STEPS:
            limit, step = STEPS[name]
            began, deadline = time.monotonic(), deadline + limit
            try:
                results[name] = {"result": step(Host(work, environment, deadline, bool(args.rehearse)))}
            except Exception as error:  # one step's failure must not stop the rest
                results[name] = {"error": str(error)}
            results[name]["seconds"] = round(time.monotonic() - began, 1)
            args.out.write_text(json.dumps(results, indent=1) + "\n")
            print(name, json.dumps(results[name]), flush=True)
    finally:
        if not args.work:
            shutil.rmtree(work)
    return any("error" in results[name] for name in args.steps or STEPS)


if __name__ == "__main__":
    sys.exit(main())
