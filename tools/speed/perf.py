"""Times every command on a small input and on one ten times as large, beside its rivals on the same cores.

It prints Markdown tables, and writes them with their JSON into runs/perf, where it also keeps its inputs.
The exit status is 1 if a case failed, and not if a target is missed.
"""

import argparse
import inspect
import json
import os
import platform
import re
import sys
import time
from collections.abc import Callable
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import answers
import efficiency
import families
import sampling
import served
import shots
import stored
import table
import transcribe
from measure import CORES, framewise
from trial import FOLDER, PATIENCE, Trial, gpu

Case = Callable[[Trial], None]
CASES: dict[str, Case] = {
    "start-up": stored.start_up,
    "ask": answers.ask,
    "run-letters": answers.letters,
    "run-long": answers.long_answers,
    "run-single": answers.single,
    "run-text": answers.text_only,
    **{f"family-{name}": partial(answers.family, name) for name in families.WIDENED},
    "run-served": served.served,
    "ablate": answers.ablate,
    "sample-frames": sampling.more_frames,
    "sample-length": sampling.longer_video,
    "transcribe": transcribe.transcribe,
    "describe-shots": shots.shots,
    "describe-text": shots.describe,
    "score": stored.score,
    "compare": stored.compare,
    "report": stored.report,
    "merge": stored.merge,
    "check": stored.check,
    "kernels-share": efficiency.profile,
    "kernels-rate": efficiency.matrix_rate,
}
ONE_SIZE = {"start-up", "kernels-share", "kernels-rate"}
RIVALS = ["transformers", "torch", "torchcodec", "decord", "faster-whisper", "scenedetect", "onnxruntime"]
LEGEND = f"""Seconds, CPU seconds and peak memory are those of Framewise's whole process, with its children.
A time is the median of up to three tries, for both sides; work of over {PATIENCE:g} s has one, unless REPEATS says.
The best rival has Framewise's precision, and that in bf16 a lower one. A ratio of {table.SPEED_UP} meets the target,
and being ahead does where both are bound by the same matrix work. Growth is for a job ten times as large, on which
a rival that was far behind another is not timed again."""


def machine() -> dict[str, Any]:
    names = re.findall(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return {
        "processor": names[0] if names else platform.machine(),
        "cores": CORES,
        "memory_gb": round(os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 1e9),
        "gpu": gpu() or None,
        "load_at_start": round(os.getloadavg()[0], 1),
        "versions": framewise("--version").result.splitlines() + [f"{name} {version(name)}" for name in RIVALS],
    }


def run_case(name: str, args: argparse.Namespace) -> list[dict[str, Any]]:
    results, trial = [], None
    for scale in [1] if args.quick or name in ONE_SIZE else [1, 10]:
        began, trial = time.perf_counter(), Trial(name, scale, args.seed, args.quick, args.repeats, smaller=trial)
        with trial.surviving("the case"):
            CASES[name](trial)
        trial.clean()
        results.append(table.result_of(trial))
        print(f"{name} ({trial.input}) took {time.perf_counter() - began:.0f} s", file=sys.stderr, flush=True)
    return results


def describe(names: list[str]) -> str:
    """What each case times, from its own description. Cases that share one share a line."""
    cases: dict[str, list[str]] = {}
    for name in names:
        cases.setdefault(inspect.getdoc(getattr(CASES[name], "func", CASES[name])) or "", []).append(name)
    for function, words in (answers.beside_transformers, ("run-", "family-")), (sampling.beside_decoders, "sample-"):
        if those := [name for name in names if name.startswith(words) and name != "run-served"]:
            cases[inspect.getdoc(function) or ""] = those
    return "\n".join(f"- {', '.join(those)}: {' '.join(text.split())}" for text, those in cases.items())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", default=",".join(CASES), help="cases, or their first words: %(default)s")
    parser.add_argument("--seed", type=int, default=0, help="of the inputs")
    parser.add_argument("--repeats", type=int, default=1, help="the fewest tries of any work")
    parser.add_argument("--quick", action="store_true", help="try each case once, on a tiny input")
    args = parser.parse_args()
    picked = {word: [n for n in CASES if word in (n, n.split("-")[0])] for word in args.only.split(",")}
    if unknown := [word for word, names in picked.items() if not names]:
        parser.error(f"unknown case {', '.join(unknown)}: choose from {', '.join(CASES)}")
    names = [name for name in CASES if any(name in those for those in picked.values())]
    FOLDER.mkdir(parents=True, exist_ok=True)
    path = FOLDER / time.strftime(f"%Y%m%d-%H%M%S{'-quick' * args.quick}.json")
    found = machine() | {"seed": args.seed, "quick": args.quick, "results": []}
    for name in names:
        found["results"] += run_case(name, args)
        path.write_text(json.dumps(found, indent=1))
    header = "{processor}, {cores} cores, {memory_gb} GB, GPU: {gpu}. Load at the start: {load_at_start}. Seed: {seed}."
    paragraphs = [
        header.format(**found) + f"\n{', '.join(found['versions'])}.",
        "**A quick run on tiny inputs: its figures mean nothing.**" if args.quick else LEGEND,
        table.markdown(found["results"]),
        "What is timed:",
        describe(names),
    ]
    path.with_suffix(".md").write_text("\n\n".join(paragraphs) + "\n")
    print(*paragraphs, sep="\n\n")
    print(f"Wrote {path} and {path.stem}.md", file=sys.stderr)
    sys.exit(any(result["failures"] for result in found["results"]))


if __name__ == "__main__":
    main()
