"""Makes videos and questions from a seed, and keeps what is slow to make."""

import os
import random
import subprocess
import tempfile
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from measure import ROOT, framewise
from trial import FOLDER, Trial

SEEING, TEXT_ONLY = "HuggingFaceTB/SmolVLM2-256M-Video-Instruct", "HuggingFaceTB/SmolLM2-135M-Instruct"
FILM_SECONDS = 37  # no divisor of the spacing of samples, so they fall all over the groups of pictures
X264 = "-c:v libx264 -preset fast"  # keyframes are at most 250 frames apart
# Equally long in bytes and in tokens, so that a rival can batch questions with no padding.
THINGS = ["door", "road", "tree", "ship", "bird", "fire", "lamp", "town", "wall", "hill", "lake", "boat", "book"]


def ffmpeg(*args: object) -> None:
    command = [ROOT / ".deps/bin/ffmpeg", "-nostdin", "-v", "error", "-y", *args]
    subprocess.run(list(map(str, command)), check=True, env=os.environ | {"SVT_LOG": "1"})


def loop(short: Path, seconds: int, path: Path) -> None:
    ffmpeg("-stream_loop", -1, "-i", short, "-t", seconds, "-c", "copy", path)


def kept(trial: Trial, name: str, make: Callable[[Path], object]) -> Path:
    """A file or folder that is made once for each seed."""
    path = FOLDER / f"seed-{trial.seed}" / name
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=path.parent) as unfinished:
            make(Path(unfinished, name))
            Path(unfinished, name).rename(path)
    return path


@cache
def pulled(model: str) -> str:
    """Keeps a download out of the timings."""
    framewise("pull", model)
    return model


def folder_of(model: str) -> Path:
    from huggingface_hub import hf_hub_download

    return Path(hf_hub_download(pulled(model), "config.json", local_files_only=True)).parent


def film(trial: Trial, height: int) -> Path:
    """Moving, grainy shots of a few seconds each, in H.264."""
    seconds, width = trial.size(FILM_SECONDS, 7), height * 16 // 9

    def make(path: Path) -> None:
        dice, shots = random.Random(trial.seed), []
        for i in range(seconds // 2):
            source = f"testsrc2={width}x{height}:25:{dice.randint(2, 7)},{dice.choice(['null', 'hflip', 'vflip'])}"
            look = f"hue=h={i * 140 + dice.randrange(60)}:b={dice.uniform(0.5, 2) * (-1) ** i:.1f}"
            shots.append(f"{source},{look},scroll=h={dice.uniform(-0.004, 0.004):.4f}[{i}s];")
        joined = "".join(f"[{i}s]" for i in range(len(shots))) + f"concat={len(shots)}"
        graph = f"{''.join(shots)}{joined},noise=alls=8:allf=t:all_seed={trial.seed}"
        ffmpeg("-filter_complex", graph, "-t", seconds, *X264.split(), "-b:v", f"{2 * width}k", path)

    return kept(trial, f"film-{height}p-{seconds}s.mp4", make)


def video(trial: Trial, height: int, seconds: int) -> Path:
    short = film(trial, height)
    return kept(trial, f"{short.stem}-looped-{seconds}s.mp4", lambda path: loop(short, seconds, path))


def clips(trial: Trial, count: int) -> list[Path]:
    """360p videos of about half a minute. Their lengths differ, and so the frames that are sampled."""
    return [video(trial, 360, 30 + i) for i in range(count)]


def copies(trial: Trial, original: Path, count: int) -> list[Path]:
    folder = trial.new_folder()
    paths = [folder / f"{i}{original.suffix}" for i in range(count)]
    for path in paths:
        path.symlink_to(original.resolve())
    return paths


def questions(seed: int, videos: list[Any], each: int, letters: bool) -> list[dict[str, Any]]:
    """Rows of a question file: multiple choice, or else asking for a long answer."""
    dice, rows = random.Random(seed), []
    for v, path in enumerate(videos):
        for q in range(each):
            first, second, *options = dice.sample(THINGS, 6)
            row: dict[str, Any] = {"id": f"{v}-{q}", "video": str(path)}
            if letters:
                row |= {"question": f"The {first} is seen beside the {second}. What comes next?", "options": options}
                row |= {"answer": dice.choice("ABCD"), "tags": {"subject": first}}
            else:
                row["question"] = f"The {first} and the {second} matter. Tell the whole story in great detail."
            rows.append(row)
    return rows
