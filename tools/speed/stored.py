"""Times the commands that need no model: on generated run folders, and from their start on next to nothing."""

import hashlib
import itertools
import json
import random
import shutil
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inputs
from measure import framewise
from served import instant_model
from trial import Figure, Trial, expect, read_rows

EACH, SHARDS = 10, 4  # questions on a video; shards of a run
START_UP = 150


def real_run(trial: Trial) -> Path:
    """One question on one video, whose files the generated runs imitate."""

    def make(folder: Path) -> None:
        questions = trial.write_rows(inputs.questions(trial.seed, inputs.clips(trial, 1), 1, letters=True))
        with instant_model() as model:
            framewise("run", questions, *model, "--out", folder)

    return inputs.kept(trial, "real-run", make)


def imported(trial: Trial, count: int) -> Path:
    """A run folder that Framewise writes itself, for its questions. Half ask for a letter, and half for a span."""

    def make(folder: Path) -> None:
        dice = random.Random(trial.seed)
        rows = inputs.questions(trial.seed, [f"{v}.mp4" for v in range(count // EACH)], EACH, letters=True)
        for row in rows[1::2]:
            start = dice.randrange(3, 20)
            row |= {"span": [start, start + 6], "options": None, "answer": None}
        predictions = trial.write_rows([{"id": row["id"], "response": "A"} for row in rows])
        framewise("score", trial.write_rows(rows), "--predictions", predictions, "--out", folder)

    return inputs.kept(trial, f"questions-{count}", make)


def reply_to(item: Any, dice: random.Random) -> str:
    reasons = " ".join(dice.choices(inputs.THINGS, k=60))
    if span := item.get("span"):
        return f"{reasons}.\n" + json.dumps({"start_time": span[0] + dice.randint(-3, 3), "end_time": span[1] + 1})
    return f"{reasons}.\nThe answer is {item['answer'] if dice.random() < 0.5 else dice.choice('ABCD')}."


def write_run(trial: Trial, replies: int, model: str, shard: int | None, sheets: bool, folder: Path) -> None:
    real, questions, dice = real_run(trial), imported(trial, replies), random.Random(f"{trial.seed} {model}")
    manifest, other = (json.loads((source / "manifest.json").read_text()) for source in (real, questions))
    manifest["model"] = f"openai:{model}"
    manifest["settings"] |= {"served_model": model, "questions": other["settings"]["questions"]}
    manifest["settings"] |= {} if shard is None else {"shard": f"{shard + 1}/{SHARDS}"}
    (folder / "thumbnails").mkdir(parents=True)
    (folder / "manifest.json").write_text(json.dumps(manifest))
    shutil.copy(real / "usage.jsonl", folder)
    shutil.copy(questions / "items.jsonl", folder)
    (record,) = read_rows(real / "records.jsonl")
    sheet = (real / record["clip"]["thumbnails"]).read_bytes()
    with (folder / "items.jsonl").open() as items, (folder / "records.jsonl").open("w") as records:
        for v, lines in enumerate(itertools.batched(items, EACH)):
            if shard in (None, v % SHARDS):  # as equal videos are dealt
                own_sheet = sheet + str(v).encode()  # a decoder ignores what follows the picture
                clip = record["clip"] | {"thumbnails": f"thumbnails/{hashlib.sha256(own_sheet).hexdigest()[:24]}.jpg"}
                if sheets:
                    (folder / clip["thumbnails"]).write_bytes(own_sheet)
                for item in map(json.loads, lines):
                    reply = {"id": item["id"], "video": item["video"], "response": reply_to(item, dice), "clip": clip}
                    print(json.dumps(record | reply), file=records)


def run_folder(trial: Trial, replies: int, model: str = "first", shard: int | None = None, sheets: bool = True) -> Path:
    """Sheets of thumbnails take a gigabyte in the largest, so they are left out where nothing reads them."""
    name = f"run-{replies}-{model}" + "-sheets" * sheets + ("" if shard is None else f"-shard-{shard + 1}")
    return inputs.kept(trial, name, partial(write_run, trial, replies, model, shard, sheets))


def replies_of(trial: Trial, usual: int) -> int:
    replies = trial.grown(usual, 200)
    trial.input = f"replies: {replies:,}"
    return replies


def score(trial: Trial) -> None:
    """A generated run: 10 questions on each video, half for letters and half for spans, with replies of 60 words."""
    replies = replies_of(trial, 10_000)
    result = trial.time(partial(framewise, "score", run_folder(trial, replies, sheets=False), "--json")).json()
    expect("number graded", replies, result["counts"]["graded"])


def compare(trial: Trial) -> None:
    """Two such runs."""
    replies = replies_of(trial, 10_000)
    runs = [run_folder(trial, replies, model, sheets=False) for model in ("first", "second")]
    metrics = trial.time(partial(framewise, "compare", *runs, "--json")).json()["metrics"]
    expect("number compared", replies, metrics["accuracy"]["n"] + metrics["miou"]["n"])


def report(trial: Trial) -> None:
    """The page of one such run, with a sheet of 32 thumbnails for each video."""
    page = trial.new_folder() / "report.html"
    trial.time(partial(framewise, "report", run_folder(trial, replies_of(trial, 8_000)), "--out", page))
    trial.notes.append(f"The page has {page.stat().st_size / 1e6:.1f} MB.")


def merge(trial: Trial) -> None:
    """Four shards of such a run."""
    replies = replies_of(trial, 10_000)
    shards = [run_folder(trial, replies, shard=shard) for shard in range(SHARDS)]
    result = trial.time(lambda: framewise("merge", *shards, "--out", trial.new_folder(), "--json")).json()
    expect("number graded", replies, result["counts"]["graded"])


def check(trial: Trial) -> None:
    """It opens each video, and counts the tokens of each prompt for SmolVLM2-256M."""
    videos = inputs.copies(trial, inputs.video(trial, 360, 60 * trial.size(6, 1)), trial.grown(100, 2))
    rows = inputs.questions(trial.seed, videos, 3, letters=True)
    trial.input = f"videos: {len(videos):,}, questions: {len(rows):,}"
    trial.time(partial(framewise, "check", trial.write_rows(rows), "--model", inputs.pulled(inputs.SEEING)))


def start_up(trial: Trial) -> None:
    """Each command that needs no model, from its start to its exit, on next to nothing."""
    trial.input = "a frame, or 40 replies"
    runs = [run_folder(trial, 4 * EACH, model) for model in ("first", "second")]
    shards = [run_folder(trial, 4 * EACH, shard=shard) for shard in range(SHARDS)]
    tiny = ["-f", "lavfi", "-i", "testsrc2=64x64:25:0.2"]
    video = inputs.kept(trial, "tiny.mp4", partial(inputs.ffmpeg, *tiny))
    questions = trial.write_rows(inputs.questions(trial.seed, [video], 1, letters=True))
    commands: dict[str, Callable[[], list[Any]]] = {
        "--help": lambda: [],
        "--version": lambda: [],
        "completion": lambda: ["bash"],
        "sample": lambda: [video, "--frames=1"],
        "profile": lambda: [video, "--frames=1", "--passes=0", "--no-cold"],
        "describe": lambda: [video, "--shots"],
        "score": lambda: runs[:1],
        "compare": lambda: runs,
        "report": lambda: [runs[0], "--out", trial.new_folder() / "report.html"],
        "merge": lambda: [*shards, "--out", trial.new_folder()],
        "check": lambda: [questions],
    }

    def milliseconds(name: str) -> float:
        return 1000 * trial.median(lambda: framewise(name, *commands[name]())).seconds

    for name in commands:
        with trial.surviving(name):
            trial.figures.append(Figure(f"`{name}`", milliseconds(name), "ms", at_most=START_UP))
