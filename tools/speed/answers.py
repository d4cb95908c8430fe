"""Times `ask`, `run` and `ablate`.

As a script, it times 8 questions on one video of your own, with 16 frames and 64 tokens, beside transformers.
"""

import argparse
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import families
import inputs
import replay
import table
from inputs import SEEING, TEXT_ONLY, pulled
from measure import Timing, apart, framewise, process
from trial import Figure, Trial, device, expect, precisions, read_rows

MODES = ["native", "none", "text", "drawn", "both", "shifted"]
TOPICS = ["setting", "people", "objects", "colours", "lighting", "camera", "events", "mood"]  # a token each
QWEN_PIXELS = "--max-pixels=65536"


def ask(trial: Trial) -> None:
    """Whole processes, from their start to the first token. Both decode the frames and load the model."""
    video, frames = inputs.clips(trial, 1)[0], trial.grown(1, 1)
    question = inputs.questions(trial.seed, [video], 1, letters=False)[0]["question"]
    trial.input = f"SmolVLM2-256M; frames: {frames}"

    def until_output(timing: Timing) -> Timing:
        return replace(timing, seconds=timing.first_output or timing.seconds)

    flags = [f"--model={pulled(SEEING)}", f"--device={device()}", f"--frames={frames}", "--max-tokens=1", "--json"]
    ours = trial.time(lambda: until_output(framewise("ask", video, question, *flags)))
    trial.figures.append(Figure("Until the model is ready", ours.when_said("Running on"), "s", at_most=1.5))
    folder = inputs.folder_of(SEEING)

    def theirs(precision: str) -> Timing:
        timing = process(sys.executable, replay.__file__, folder, precision, video, frames, question)
        expect("prompt length", ours.json()["prompt_tokens"], timing.json()["prompt_tokens"])
        return until_output(timing)

    for precision in precisions():
        trial.race(f"transformers, whole process, {precision}", partial(theirs, precision))


def run_once(trial: Trial, questions: Path, *flags: object, command: str = "run") -> Timing:
    """The result is the folder written."""
    out = trial.new_folder()
    return replace(framewise(command, questions, "--out", out, f"--device={device()}", *flags), result=out)


def beside_transformers(trial: Trial, model: str, rows: list[dict[str, Any]], *flags: object) -> None:
    """Framewise is a whole process. transformers starts warm, with its model loaded, its weights packed for oneDNN,
    and its prompts tokenised; torchcodec decodes and resizes each video's frames once. It gets the same prompts and
    writes as many tokens, but resizes by another filter, so a reply may differ. One question at a time, it is timed on
    two and scaled, unless videos have only one.
    """
    ours = trial.time(partial(run_once, trial, trial.write_rows(rows), f"--model={model}", *flags))
    folder = ours.result
    by_id = {record["id"]: record for record in read_rows(folder / "records.jsonl")}
    records, usage = [by_id[row["id"]] for row in rows], read_rows(folder / "usage.jsonl")[-1]
    times = usage["model"] | {"loading_ns": usage["loading_ns"]}
    stages = [f"{times[f'{s}_ns'] / 1e9:.2f} {s}" for s in ("loading", "vision", "prefill", "decode", "starved")]
    asked, answered = (sum(record[f"{kind}_tokens"] for record in records) for kind in ("prompt", "output"))
    trial.notes.append(f"Seconds: {', '.join(stages)}. Tokens: {asked} in prompts, {answered} in answers.")

    decoding = apart(replay.decode, records)

    def theirs(precision: str, batched: bool, sample: list[Any]) -> Timing:
        timing = apart(replay.answer, model, precision, batched, sample)
        tokens = [(record["prompt_tokens"], record["output_tokens"]) for record in sample]
        expect("tokens", tokens, [answer[:2] for answer in timing.result])
        same = sum(r["response"].strip() == answer[2].strip() for r, answer in zip(sample, timing.result, strict=True))
        scale = len(records) / len(sample)
        seconds, cpu_seconds = timing.seconds * scale, timing.cpu_seconds * scale
        return Timing(seconds + decoding.seconds, cpu_seconds + decoding.cpu_seconds, f"{same} of {len(sample)}")

    shared = len({row["video"] for row in rows}) < len(rows)
    for precision in precisions():
        sample = records[: trial.size(2, 1)] if shared else records
        scaled = f", scaled from {len(sample)}" * shared
        trial.race(f"transformers, one at a time{scaled}, {precision}", partial(theirs, precision, False, sample))
        if shared:
            trial.race(f"transformers, shared and batched, {precision}", partial(theirs, precision, True, records))
    for lower in False, True:
        for name, timing in trial.best(lower)[:1]:
            ratio = timing.seconds / (ours.seconds - usage["loading_ns"] / 1e9)
            trial.figures.append(Figure(f"Ratio without our loading: {name}", ratio, "times"))
    if same := [f"{timing.result} for {name}" for name, timing in trial.best(lower=False)]:
        trial.notes.append(f"Equal replies: {'; '.join(same)}.")


def run_case(trial: Trial, model: str, each: int, frames: int, tokens: int, letters: bool, *flags: str) -> None:
    videos = inputs.clips(trial, trial.grown(1, 1))
    rows = inputs.questions(trial.seed, videos, min(each, trial.size(each, 2)), letters)
    tokens = min(tokens, trial.size(tokens, 3))
    trial.input = f"videos: {len(videos)}, questions: {len(rows)}, frames: {frames}, tokens: {tokens}"
    beside_transformers(trial, model, rows, f"--frames={frames}", f"--max-tokens={tokens}", *flags)


def letters(trial: Trial) -> None:
    """SmolVLM2-256M gives a letter for each of a video's several questions."""
    run_case(trial, pulled(SEEING), 4, trial.size(2, 1), 2, True)


def long_answers(trial: Trial) -> None:
    """SmolVLM2-256M answers each of a video's several questions at length."""
    run_case(trial, pulled(SEEING), 4, 1, 32, False)


def single(trial: Trial) -> None:
    """SmolVLM2-256M gives a letter for each video's only question, so that nothing can be shared."""
    run_case(trial, pulled(SEEING), 1, trial.size(2, 1), 2, True)


def text_only(trial: Trial) -> None:
    """SmolLM2-135M answers at length with no frames. transformers batches all the questions."""
    run_case(trial, pulled(TEXT_ONLY), 8, 0, 32, False)


def checkpoint(trial: Trial, name: str) -> str:
    return str(inputs.kept(trial, name, lambda folder: apart(families.write, folder, name, beside="replay")))


def family(name: str, trial: Trial) -> None:
    """A made-up checkpoint, 1,024 wide, with 4 layers and 2 in its tower, and a token for each byte.
    The videos have no sound."""
    frames, flags = (trial.size(2, 1), []) if name == "internvl" else (trial.size(4, 2), [QWEN_PIXELS])
    run_case(trial, checkpoint(trial, name), 4, frames, 16, False, *flags)


def ablate(trial: Trial) -> None:
    """Six timestamp modes on the made-up Qwen3-VL, against six whole runs, whose answers must be the same."""
    videos, frames = inputs.clips(trial, trial.grown(1, 1)), trial.size(4, 2)
    rows = inputs.questions(trial.seed, videos, trial.size(2, 1), letters=False)
    trial.input = f"videos: {len(videos)}, questions: {len(rows)}, frames: {frames}, modes: {len(MODES)}"
    model = f"--model={checkpoint(trial, 'qwen3_vl')}"
    once = partial(run_once, trial, trial.write_rows(rows), model, f"--frames={frames}", QWEN_PIXELS, "--max-tokens=4")
    together = trial.time(lambda: once(f"--timestamps={','.join(MODES)}", command="ablate")).result

    def replies(folder: Path) -> dict[str, str]:
        return {record["id"]: record["response"] for record in read_rows(folder / "records.jsonl")}

    def separately() -> Timing:
        runs = [once(f"--timestamps={mode}") for mode in MODES]
        for mode, run in zip(MODES, runs, strict=True):
            if device() == "cpu":  # in bf16, another batch may round another way
                expect(f"answers for {mode}", replies(together / f"timestamps-{mode}"), replies(run.result))
        return Timing(sum(run.seconds for run in runs), sum(run.cpu_seconds for run in runs))

    trial.race("framewise run, six times", separately)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    video = parser.parse_args().video.resolve()
    question = "Describe the {} of this video in as much detail as you can.".format
    rows = [{"id": topic, "video": str(video), "question": question(topic)} for topic in TOPICS]
    trial = Trial("run", input=video.name)
    beside_transformers(trial, pulled(SEEING), rows, "--frames=16", "--max-tokens=64")
    table.show(trial)


if __name__ == "__main__":
    main()
