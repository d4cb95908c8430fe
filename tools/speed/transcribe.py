"""Times `framewise transcribe` beside transformers' pipeline and faster-whisper, on the same cores and the same speech.

All decode greedily, with timestamps, and are told the language. Framewise is timed as a whole process, loading
included. A rival is timed in a process of its own, without its imports and loading, at each of several settings.
The speech comes from speech.py, so each line also has the share of wrong words and the cues' offsets.
"""

import argparse
import json
import os
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from speech import FRAMEWISE, Cue, measure, speak

CORES = len(os.sched_getaffinity(0))
SETTINGS: dict[str, dict[str, Any]] = {
    "transformers sequential": {},
    "transformers chunked": {"chunk_length_s": 30, "batch_size": 16},
    "transformers chunked, no overlap": {"chunk_length_s": 30, "stride_length_s": 0, "batch_size": 16},
    "transformers chunked, bf16": {"chunk_length_s": 30, "batch_size": 16, "dtype": "bfloat16"},
    "faster-whisper sequential": {},
    "faster-whisper batched": {"batch_size": 16},
}


def load_transformers(model: str, settings: dict[str, Any]) -> Callable[[Any], list[Cue]]:
    import torch
    from transformers import pipeline

    torch.set_num_threads(CORES)
    pipe = pipeline("automatic-speech-recognition", model, device="cpu", **{"dtype": "float32"} | settings)

    def transcribe(sound: Any) -> list[Cue]:
        chunks = pipe(sound, return_timestamps=True, generate_kwargs={"language": "en", "num_beams": 1})["chunks"]
        return [{"start": chunk["timestamp"][0] or 0, "text": chunk["text"]} for chunk in chunks]

    return transcribe


def load_faster_whisper(model: str, settings: dict[str, Any], work: Path) -> Callable[[Any], list[Cue]]:
    from ctranslate2.converters import TransformersConverter
    from faster_whisper import BatchedInferencePipeline, WhisperModel

    converted = work / "converted"
    if not converted.exists():
        TransformersConverter(model, copy_files=["tokenizer.json", "preprocessor_config.json"]).convert(str(converted))
    whisper = WhisperModel(str(converted), device="cpu", compute_type="float32", cpu_threads=CORES)
    runner = BatchedInferencePipeline(whisper) if settings else whisper
    greedy = {"language": "en", "beam_size": 1, "temperature": 0, "condition_on_previous_text": False}

    def transcribe(sound: Any) -> list[Cue]:
        segments, _ = runner.transcribe(sound, without_timestamps=False, **greedy, **settings)
        return [{"start": segment.start, "text": segment.text} for segment in segments]

    return transcribe


def cpu_seconds(whose: int) -> float:
    return sum(resource.getrusage(whose)[:2])


def timed(whose: int, work: Callable[[], list[Cue]]) -> dict[str, Any]:
    began, used = time.perf_counter(), cpu_seconds(whose)
    cues = work()
    return {"seconds": time.perf_counter() - began, "cpu seconds": cpu_seconds(whose) - used, "cues": cues}


def run_rival(name: str, model: str, path: Path) -> dict[str, Any]:
    from faster_whisper import decode_audio

    if name.startswith("transformers"):
        transcribe = load_transformers(model, SETTINGS[name])
    else:
        transcribe = load_faster_whisper(model, SETTINGS[name], path.parent)
    sound = decode_audio(str(path))
    transcribe(sound[: 5 * 16000])  # warms it up
    return timed(resource.RUSAGE_SELF, lambda: transcribe(sound))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rivals", nargs="*", default=list(SETTINGS), choices=SETTINGS)
    parser.add_argument("--child", type=Path, help=argparse.SUPPRESS)
    args = parser.parse_args()
    if args.child:
        print(json.dumps(run_rival(args.rivals[0], args.model, args.child)))
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "speech.wav"
        truth = speak(path, "en", args.seconds)
        command = [FRAMEWISE, "transcribe", path, "--model", args.model, "--language=en", "--device=cpu", "--json"]
        runs = [
            timed(resource.RUSAGE_CHILDREN, lambda: json.loads(subprocess.check_output(command))["cues"])
            for _ in range(3)
        ]
        ours = sorted(runs, key=lambda run: run["seconds"])[1]
        for name in ["framewise", *args.rivals]:
            child = [sys.executable, __file__, "--model", args.model, "--rivals", name, "--child", str(path)]
            run = ours if name == "framewise" else json.loads(subprocess.check_output(child))
            figures = {
                "seconds": run["seconds"],
                "cpu seconds": run["cpu seconds"],
                "times ours": run["seconds"] / ours["seconds"],
            }
            rounded = {figure: round(value, 2) for figure, value in figures.items()}
            print(json.dumps({"name": name, "cores": CORES} | rounded | measure(truth, run["cues"])), flush=True)


if __name__ == "__main__":
    main()
