"""One case at one size: what it is given, and what it found."""

import json
import subprocess
import tempfile
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import Any

from measure import ROOT, Timing, framewise

FOLDER = ROOT / "runs/perf"
TRIES, PATIENCE = 3, 2.0  # work is repeated until it has had this many tries or seconds
FAR_BEHIND = 1.3


@cache
def gpu() -> str:
    """The first GPU's name, if there is one and this build can use it."""
    if "CUDA none" in framewise("--version").result:
        return ""
    query = "nvidia-smi --id=0 --query-gpu=name --format=csv,noheader"
    status, name = subprocess.getstatusoutput(query)
    return name if status == 0 else ""


def device() -> str:
    return "cuda:0" if gpu() else "cpu"


def precisions() -> list[str]:
    """Framewise's own comes first."""
    return ["bf16"] if gpu() else ["f32", "bf16"]


def is_lower(rival: str) -> bool:
    """Whether a rival's name says that it has less precision than Framewise."""
    return rival.endswith("bf16") and not gpu()


def expect(what: str, ours: Any, theirs: Any) -> None:
    if ours != theirs:
        raise RuntimeError(f"not the same {what}: {ours!s:.200} against {theirs!s:.200}")


@dataclass
class Figure:
    """A measurement with a target of its own."""

    name: str
    value: float
    unit: str
    at_most: float | None = None
    at_least: float | None = None


@dataclass
class Trial:
    case: str
    scale: int = 1  # of the job: 1 or 10
    seed: int = 0
    quick: bool = False
    repeats: int = 1  # at least
    smaller: "Trial | None" = None

    input: str = ""
    ours: Timing | None = None
    rivals: dict[str, Timing] = field(default_factory=dict)
    figures: list[Figure] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._scratch = tempfile.TemporaryDirectory(prefix="framewise-perf-")

    def size(self, usual: int, tiny: int) -> int:
        return tiny if self.quick else usual

    def grown(self, usual: int, tiny: int) -> int:
        return self.scale * self.size(usual, tiny)

    def new_folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self._scratch.name))

    def clean(self) -> None:
        self._scratch.cleanup()

    def write_rows(self, rows: list[dict[str, Any]]) -> Path:
        path = self.new_folder() / "questions.jsonl"
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        return path

    def median(self, work: Callable[[], Timing]) -> Timing:
        tries = [work()]
        while len(tries) < self.repeats or (
            not self.quick and len(tries) < TRIES and sum(t.seconds for t in tries) < PATIENCE
        ):
            tries.append(work())
        middle = sorted(tries, key=lambda t: t.seconds)[(len(tries) - 1) // 2]
        return replace(middle, tries=[t.seconds for t in tries])

    def time(self, work: Callable[[], Timing]) -> Timing:
        """Times Framewise."""
        self.ours = self.median(work)
        return self.ours

    def race(self, name: str, work: Callable[[], Timing]) -> None:
        """Times a rival, unless on the smaller input it was far behind another of its precision."""
        if self.smaller and name in self.smaller.rivals:
            _, best = self.smaller.best(is_lower(name))[0]
            if self.smaller.rivals[name].seconds > FAR_BEHIND * best.seconds:
                return
        with self.surviving(name):
            self.rivals[name] = self.median(work)

    @contextmanager
    def surviving(self, what: str) -> Iterator[None]:
        """Records a failure, and lets the rest go on."""
        try:
            yield
        except Exception as error:
            traceback.print_exc()
            self.failures.append(" ".join(f"{what}: {type(error).__name__}: {error!s:.900}".split()))

    def best(self, lower: bool) -> list[tuple[str, Timing]]:
        """The rivals of Framewise's precision, or of a lower one, fastest first."""
        return sorted((r for r in self.rivals.items() if is_lower(r[0]) == lower), key=lambda r: r[1].seconds)


def read_rows(path: Path) -> list[Any]:
    return [json.loads(line) for line in path.read_text().splitlines()]
