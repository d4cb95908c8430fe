"""Times frame sampling beside torchcodec and decord, on the same cores, frames and output size.

sampling.py make DIR --source CLIP    builds files in several formats by looping a real clip
sampling.py time DIR [NAME ...]       times them, also with `--sampling keyframes` and with a warm cache
"""

import argparse
import hashlib
import math
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import inputs
import table
from inputs import FILM_SECONDS, X264, ffmpeg
from measure import CORES, FRAMEWISE, Timing, apart, process, timed
from trial import Figure, Trial, expect

# Name: size, encoder options, hours.
LONG_FILES = {
    "h264-360p.mp4": ("640x360", X264, 1),
    "h264-720p.mp4": ("1280x720", X264, 1),
    "h264-1080p.mp4": ("1920x1080", X264, 1),
    "hevc-720p.mp4": ("1280x720", "-c:v libx265 -preset superfast -x265-params log-level=error", 1),
    "vp9-720p.webm": ("1280x720", "-c:v libvpx-vp9 -deadline realtime -cpu-used 7 -b:v 1500k -g 128", 1),
    "av1-720p.mp4": ("1280x720", "-c:v libsvtav1 -preset 11", 1),
    "h264-360p-10h.mp4": ("640x360", X264, 10),
}
FOLDER = "clips-30s"


def make(folder: Path, source: Path) -> None:
    (folder / FOLDER).mkdir(parents=True, exist_ok=True)
    for name, (size, encoder, hours) in LONG_FILES.items():
        short = folder / f"short-{name}"
        if not (folder / name).exists():
            ffmpeg("-i", source, "-t", FILM_SECONDS, "-vf", f"scale={size},setsar=1", *encoder.split(), short)
            inputs.loop(short, hours * 3600, folder / name)
            short.unlink()
    for i in range(8):
        cut = ["-ss", 5 * i, "-i", source, "-t", 30, "-vf", "scale=640x360,setsar=1"]
        ffmpeg(*cut, *X264.split(), folder / FOLDER / f"{i}.mp4")


def torchcodec_frames(path: Path | str, times: list[float], threads: int) -> Any:
    from torchcodec.decoders import VideoDecoder

    # Its other mode, "exact", does the same after reading the whole file.
    decoder = VideoDecoder(path, seek_mode="approximate", num_ffmpeg_threads=threads, dimension_order="NHWC")
    return decoder.get_frames_played_at([decoder.metadata.begin_stream_seconds + t for t in times]).data


def decord_frames(path: Path, times: list[float], threads: int) -> Any:
    import decord

    reader = decord.VideoReader(str(path), num_threads=threads)
    rate = reader.get_avg_fps()
    return reader.get_batch([min(int(t * rate), len(reader) - 1) for t in times]).asnumpy()


Reader = Callable[[Path, list[float]], Any]
Job = tuple[Path, list[float]]


def read_all(read: Reader, jobs: list[Job], workers: int) -> list[Any]:
    """Spreads videos over the workers; or, if there is only one, its frames."""
    if len(jobs) == 1:
        path, times = jobs[0]
        share = math.ceil(len(times) / workers)
        jobs = [(path, times[i : i + share]) for i in range(0, len(times), share)]
    with ThreadPoolExecutor(workers) as pool:
        return [frame for frames in pool.map(lambda job: read(*job), jobs) for frame in frames]


def read_timed(read: Callable[..., Any], jobs: list[Job], pooled: bool) -> Timing:
    """The result has each frame's hash."""
    import decord  # noqa: F401
    import numpy
    import torchcodec.decoders  # noqa: F401

    timing = timed(lambda: read_all(partial(read, threads=1 if pooled else CORES), jobs, CORES if pooled else 1))
    timing.result = [hashlib.sha256(numpy.ascontiguousarray(frame)).hexdigest() for frame in timing.result]
    return timing


def beside_decoders(trial: Trial, path: Path, frames: int, binary: Path = FRAMEWISE) -> Callable[..., Timing]:
    """Framewise is a whole process, which also hashes each frame. A rival is timed from opening the file to holding the
    frames: with its own threads, and pooled, as a single-threaded decoder on each core. All decode on the CPU."""
    sample = partial(process, binary, "sample", "--frames", frames, "--json")
    if path.is_dir():
        ours = partial(process, binary, "profile", path, "--frames", frames, "--passes=0", "--no-cold")
        trial.time(ours)
        samples = {file: sample(file).json()["frames"] for file in sorted(path.iterdir())}
    else:
        ours = partial(sample, path)
        samples = {path: trial.time(ours).json()["frames"]}
    # A millisecond into each frame, so that no rounding gives a rival the frame before.
    jobs = [(file, [frame["time"] + 0.001 for frame in found]) for file, found in samples.items()]
    hashes = [frame["sha256"] for frame in chain(*samples.values())]
    for name, read in ("torchcodec", torchcodec_frames), ("decord", decord_frames):
        for pooled in False, True:
            if read is not decord_frames or not path.name.startswith("av1"):  # it has no decoder for that
                trial.race(name + ", pooled" * pooled, partial(apart, read_timed, read, jobs, pooled))
    for name, timing in trial.best(lower=False):
        expect(f"number of frames as {name}", len(hashes), len(timing.result))
        if name == "torchcodec, pooled":
            same = sum(a == b for a, b in zip(hashes, timing.result, strict=True))
            trial.notes.append(f"{same} of {len(hashes)} frames have the pixels of torchcodec's.")
    return ours


def more_frames(trial: Trial) -> None:
    """More frames from one long file."""
    minutes, frames = trial.size(30, 1), trial.grown(16, 2)
    trial.input = f"{minutes} min of 360p, frames: {frames}"
    beside_decoders(trial, inputs.video(trial, 360, 60 * minutes), frames)


def longer_video(trial: Trial) -> None:
    """As many frames from a longer file."""
    minutes, frames, height = trial.grown(6, 1), trial.size(32, 2), trial.size(720, 360)
    trial.input = f"{minutes} min of {height}p, frames: {frames}"
    beside_decoders(trial, inputs.video(trial, height, 60 * minutes), frames)


def own_file(path: Path, frames: int, binary: Path, repeats: int) -> Trial:
    trial = Trial("sample", repeats=repeats, input=f"{path.name}, frames: {frames}")
    ours = beside_decoders(trial, path, frames, binary)
    ways = {"`keyframes`": partial(ours, "--sampling=keyframes")}
    if not path.is_dir():
        ways["Warm cache"] = partial(ours, "--cache", trial.new_folder())
        ways["Warm cache"]()
    trial.figures += [Figure(name, trial.median(way).seconds, "s") for name, way in ways.items()]
    return trial


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["make", "time"])
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=[*LONG_FILES, FOLDER])
    parser.add_argument("--source", type=Path, help="a real clip of at least 65 seconds")
    parser.add_argument("--binary", type=Path, default=FRAMEWISE)
    parser.add_argument("--frames", type=int, nargs="+", default=[32, 64])
    parser.add_argument("--repeats", type=int, default=3, choices=range(2, 10))
    args = parser.parse_args()
    if args.action == "make":
        make(args.folder, args.source or parser.error("make needs --source"))
        return
    table.show(
        *(own_file(args.folder / name, n, args.binary, args.repeats) for name in args.names for n in args.frames)
    )


if __name__ == "__main__":
    main()
