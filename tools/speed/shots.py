"""Times shot detection beside PySceneDetect on the same cores, and compares their cuts.

    shots.py VIDEO [VIDEO ...]

Framewise is timed as a whole process, from start to exit. PySceneDetect's default content detection is
timed inside a process that has already imported it, from opening the file to holding the cuts, with each of
its fast backends and their threading choices; its own command is timed too. A figure is the best of
--repeats, and the speed-up is over the fastest.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from functools import partial

import cv2
from scenedetect import ContentDetector, SceneManager, open_video

CORES = len(os.sched_getaffinity(0))


def ours(binary: str, video: str) -> list[float]:
    output = subprocess.run([binary, "describe", video, "--shots", "--json"], check=True, capture_output=True).stdout
    return [shot["start"] for shot in json.loads(output)["shots"][1:]]


def theirs(video: str, threads: int, backend: str, options: dict[str, str]) -> list[float]:
    cv2.setNumThreads(threads)
    manager = SceneManager()
    manager.add_detector(ContentDetector())
    manager.detect_scenes(open_video(video, backend=backend, **options))
    return [start.seconds for start, _ in manager.get_scene_list()[1:]]


def their_command(video: str) -> list[float]:
    subprocess.run([sys.executable, "-m", "scenedetect", "-q", "-i", video, "detect-content"], check=True)
    return []


def measure(name: str, work: Callable[[], list[float]], repeats: int) -> tuple[float, list[float]]:
    walls, cpus = [], []
    for _ in range(repeats):
        wall, cpu = time.perf_counter(), sum(os.times()[:4])
        cuts = work()
        walls.append(time.perf_counter() - wall)
        cpus.append(sum(os.times()[:4]) - cpu)
    print(f"| {name} | {min(walls):.3f} | {min(cpus):.2f} |")
    return min(walls), cuts


def unmatched(cuts: list[float], others: list[float], tolerance: float) -> list[float]:
    return [round(cut, 3) for cut in cuts if all(abs(cut - other) > tolerance for other in others)]


def compare(binary: str, video: str, repeats: int) -> None:
    print(f"\n{video}, on {CORES} cores\n\n| Detector | Seconds | CPU seconds |\n| --- | --- | --- |")
    seconds, cuts = measure("Framewise, whole process", partial(ours, binary, video), repeats)
    backends = [("opencv", {}), ("pyav", {"threading_mode": "AUTO"}), ("pyav", {"threading_mode": "NONE"})]
    rival_seconds, rival_cuts = min(
        measure(
            " ".join(["PySceneDetect,", backend, *options.values()]) + f", OpenCV threads: {threads}",
            partial(theirs, video, threads, backend, options),
            repeats,
        )
        for backend, options in backends
        for threads in sorted({1, CORES})
    )
    measure("PySceneDetect, whole process", partial(their_command, video), repeats)
    frame = 1.5 / float(open_video(video).frame_rate)
    missed, added = unmatched(rival_cuts, cuts, frame), unmatched(cuts, rival_cuts, frame)
    print(f"\nSpeed-up: {rival_seconds / seconds:.2f}x.")
    print(f"Within a frame, Framewise has {len(rival_cuts) - len(missed)} of PySceneDetect's {len(rival_cuts)} cuts.")
    print(f"Only PySceneDetect: {missed}. Only Framewise: {added}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("videos", nargs="+")
    parser.add_argument("--binary", default="bin/framewise")
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    for video in args.videos:
        compare(args.binary, video, args.repeats)


if __name__ == "__main__":
    main()
