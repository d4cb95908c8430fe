"""Measures a process with its children, or a rival's work inside a process that has already imported it."""

import ctypes
import json
import multiprocessing
import os
import re
import resource
import selectors
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, ProcessPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parents[2]
FRAMEWISE = ROOT / "bin/framewise"
CORES = len(os.sched_getaffinity(0))
PR_SET_CHILD_SUBREAPER = 36


@dataclass
class Timing:
    seconds: float
    cpu_seconds: float
    result: Any = None  # a process's standard output, or what the work returned
    peak_bytes: int | None = None
    first_output: float | None = None
    messages: list[tuple[float, str]] = field(default_factory=list)  # standard error, as it came
    tries: list[float] = field(default_factory=list)

    def json(self) -> Any:
        return json.loads(self.result)

    def when_said(self, words: str) -> float:
        return next(moment for moment, text in self.messages if words in text)


def read_live(path: Path) -> str:
    """A file of a process or thread, which may end at any moment."""
    try:
        return path.read_text()
    except OSError:
        return ""


def children(pid: int) -> set[int]:
    return {int(child) for path in Path(f"/proc/{pid}/task").glob("*/children") for child in read_live(path).split()}


def peak_memory(pid: int) -> int:
    """The sum of the resident peaks of a process and its living descendants."""
    own = re.findall(r"VmHWM:\s*(\d+)", read_live(Path(f"/proc/{pid}/status")))
    return 1024 * sum(map(int, own)) + sum(map(peak_memory, children(pid)))


def process(*command: object) -> Timing:
    """Times a command from its start to its exit, and raises its last words if it fails."""
    # Framewise does not wait for its decoding process. Adopting that is the only way to learn its CPU time.
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    others = children(os.getpid())
    began, peak, output, first_output, messages = time.perf_counter(), 0, bytearray(), None, []
    pipes: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    environment = os.environ | {"OPENAI_API_KEY": ""}
    with subprocess.Popen(list(map(str, command)), env=environment, **pipes) as child:
        assert child.stdout and child.stderr
        with selectors.DefaultSelector() as waiting:
            for pipe in child.stdout, child.stderr:
                waiting.register(pipe, selectors.EVENT_READ)
            while waiting.get_map():
                # Looking costs a little of the cores being measured, so it gets rarer.
                for key, _ in waiting.select(min(0.005 + (time.perf_counter() - began) / 10, 0.25)):
                    now, data = time.perf_counter() - began, os.read(key.fd, 1 << 20)
                    if not data:
                        waiting.unregister(key.fileobj)
                    elif key.fileobj is child.stderr:
                        messages.append((now, data.decode(errors="replace")))
                    else:
                        output += data
                        first_output = first_output or now
                peak = max(peak, peak_memory(child.pid))
        _, status, usage = os.wait4(child.pid, 0)
        seconds, child.returncode = time.perf_counter() - began, os.waitstatus_to_exitcode(status)
    usages = [usage, *(os.wait4(orphan, 0)[2] for orphan in children(os.getpid()) - others)]
    if child.returncode:
        words = "".join(text for _, text in messages) or output.decode(errors="replace")
        raise RuntimeError(f"{Path(str(command[0])).name} {command[1]} ended with {child.returncode}: {words[-600:]}")
    # This catches a peak after the last look. But a child's figure starts from its parent's.
    if usage.ru_maxrss > resource.getrusage(resource.RUSAGE_SELF).ru_maxrss:
        peak = max(peak, 1024 * usage.ru_maxrss)
    return Timing(seconds, sum(u.ru_utime + u.ru_stime for u in usages), output.decode(), peak, first_output, messages)


def framewise(*args: object) -> Timing:
    return process(FRAMEWISE, *args)


def timed(work: Callable[[], Any]) -> Timing:
    began, used = time.perf_counter(), time.process_time()
    result = work()
    return Timing(time.perf_counter() - began, time.process_time() - used, result)


_workers: dict[str, ProcessPoolExecutor] = {}


def apart(function: Callable[..., Any], *args: Any, beside: str = "") -> Any:
    """Calls a function in a process kept for its module, or another's: rivals' libraries never meet, and may crash."""
    name = beside or function.__module__
    if name not in _workers:
        while _workers:
            _workers.popitem()[1].shutdown()
        _workers[name] = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
    try:
        return _workers[name].submit(function, *args).result()
    except BrokenExecutor:
        del _workers[name]
        raise
