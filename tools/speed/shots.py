"""Times `framewise describe`, and its shot detection beside PySceneDetect.

As a script, it times the detection on videos of your own, and compares the cuts.
"""

import argparse
from functools import partial
from pathlib import Path

import inputs
import table
from measure import CORES, FRAMEWISE, Timing, apart, framewise, process, timed
from trial import Trial, device

BACKENDS = [("opencv", {}), ("pyav", {"threading_mode": "AUTO"}), ("pyav", {"threading_mode": "NONE"})]


def detect(video: Path, threads: int, backend: str, options: dict[str, str]) -> Timing:
    """The result is the cuts' times, and the length of a frame."""
    import cv2
    from scenedetect import ContentDetector, SceneManager, open_video

    def cuts() -> tuple[list[float], float]:
        manager, stream = SceneManager(), open_video(str(video), backend=backend, **options)
        manager.add_detector(ContentDetector())
        manager.detect_scenes(stream)
        return [start.seconds for start, _ in manager.get_scene_list()[1:]], 1 / float(stream.frame_rate)

    cv2.setNumThreads(threads)
    return timed(cuts)


def unmatched(cuts: list[float], others: list[float], tolerance: float) -> list[float]:
    return [round(cut, 3) for cut in cuts if all(abs(cut - other) > tolerance for other in others)]


def beside_scenedetect(trial: Trial, video: Path, binary: Path = FRAMEWISE) -> Trial:
    shots = trial.time(partial(process, binary, "describe", video, "--shots", "--json")).json()["shots"]
    for backend, options in BACKENDS:
        for threads in sorted({1, CORES}):
            name = " ".join(["PySceneDetect,", backend, *options.values()]) + f", OpenCV threads: {threads}"
            trial.race(name, partial(apart, detect, video, threads, backend, options))
    for _, timing in trial.best(lower=False)[:1]:
        ours, (theirs, frame) = [shot["start"] for shot in shots[1:]], timing.result
        missed, added = unmatched(theirs, ours, 1.5 * frame), unmatched(ours, theirs, 1.5 * frame)
        trial.notes.append(
            f"Within a frame, Framewise has {len(theirs) - len(missed)} of PySceneDetect's {len(theirs)} cuts, and "
            f"{len(added)} others. The first that only one has: PySceneDetect {missed[:5]}, Framewise {added[:5]}."
        )
    return trial


def shots(trial: Trial) -> None:
    """Framewise is a whole process. PySceneDetect's default content detection is timed from opening the file to
    holding the cuts, with each of its fast backends and their threading choices."""
    seconds = trial.grown(20, 7)
    trial.input = f"{seconds} s of 360p"
    beside_scenedetect(trial, inputs.video(trial, 360, seconds))


def describe(trial: Trial) -> None:
    """SmolVLM2-256M captions each segment from one frame, and summarises them, in 16 tokens each."""
    seconds, model = trial.grown(10, 4), inputs.pulled(inputs.SEEING)
    trial.input = f"{seconds} s of 360p"
    flags = [f"--model={model}", f"--device={device()}", "--frames=1", f"--max-tokens={trial.size(16, 4)}", "--json"]
    found = trial.time(partial(framewise, "describe", inputs.video(trial, 360, seconds), *flags)).json()
    trial.notes.append(f"Segments: {len(found['segments'])}.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", nargs="+", type=Path)
    parser.add_argument("--binary", type=Path, default=FRAMEWISE)
    parser.add_argument("--repeats", type=int, default=5)
    args = parser.parse_args()
    trials = {video: Trial("describe-shots", repeats=args.repeats, input=video.name) for video in args.videos}
    table.show(*(beside_scenedetect(trial, video, args.binary) for video, trial in trials.items()))


if __name__ == "__main__":
    main()
