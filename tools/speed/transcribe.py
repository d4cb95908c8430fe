"""Times `framewise transcribe` beside transformers' pipeline and faster-whisper, on the same cores and speech."""

import argparse
import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import inputs
import table
from measure import CORES, Timing, apart, framewise, timed
from replay import pack_weights
from speech import Cue, measure, speak
from trial import Trial, device, gpu

MODEL = "openai/whisper-base"
SETTINGS: dict[str, dict[str, Any]] = {
    "transformers sequential": {},
    "transformers chunked": {"chunk_length_s": 30, "batch_size": 16},
    "transformers chunked, no overlap": {"chunk_length_s": 30, "stride_length_s": 0, "batch_size": 16},
    "transformers chunked, bf16": {"chunk_length_s": 30, "stride_length_s": 0, "batch_size": 16, "dtype": "bfloat16"},
    "faster-whisper sequential": {},
    "faster-whisper batched": {"batch_size": 16},
}


def own_type() -> str:
    return "bfloat16" if gpu() else "float32"


def load_transformers(model: str, settings: dict[str, Any]) -> Callable[[Any], list[Cue]]:
    import torch
    from transformers import logging, pipeline

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    torch.set_num_threads(CORES)
    pipe = pipeline("automatic-speech-recognition", model, device=device(), **{"dtype": own_type()} | settings)
    pack_weights(pipe.model)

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
    whisper = WhisperModel(
        str(converted), device="cuda" if gpu() else "cpu", compute_type=own_type(), cpu_threads=CORES
    )
    runner = BatchedInferencePipeline(whisper) if settings else whisper
    greedy = {"language": "en", "beam_size": 1, "temperature": 0, "condition_on_previous_text": False}

    def transcribe(sound: Any) -> list[Cue]:
        segments, _ = runner.transcribe(sound, without_timestamps=False, **greedy, **settings)
        return [{"start": segment.start, "text": segment.text} for segment in segments]

    return transcribe


def run_rival(name: str, model: str, path: Path) -> Timing:
    from faster_whisper import decode_audio

    if name.startswith("transformers"):
        transcribe = load_transformers(model, SETTINGS[name])
    else:
        transcribe = load_faster_whisper(model, SETTINGS[name], path.parent)
    sound = decode_audio(str(path))
    transcribe(sound[: 5 * 16000])  # warms it up
    return timed(lambda: transcribe(sound))


def beside_rivals(trial: Trial, model: str, seconds: float, rivals: list[str]) -> None:
    trial.input = f"{model.rpartition('/')[2]}, {seconds:g} s of speech"
    path = trial.new_folder() / "speech.wav"
    truth = speak(path, "en", seconds, trial.seed)
    command = ["transcribe", path, "--model", model, "--language=en", f"--device={device()}", "--json"]
    cues = {"Framewise": trial.time(partial(framewise, *command)).json()["cues"]}
    for name in rivals:
        trial.race(name, partial(apart, run_rival, name, model, path))
    for name, found in (cues | {name: timing.result for name, timing in trial.rivals.items()}).items():
        words = sum(len(re.findall(r"\w+", cue["text"])) for cue in found)
        trial.notes.append(f"{name}: {words} words, {json.dumps(measure(truth, found))}")


def transcribe(trial: Trial) -> None:
    """Speech from espeak-ng. All decode greedily, with timestamps, and are told the language. Framewise is a whole
    process; a rival starts warm, with its model loaded and the sound decoded."""
    rivals = ["transformers chunked, bf16", "faster-whisper batched"] if trial.quick else list(SETTINGS)
    beside_rivals(trial, inputs.pulled(MODEL), trial.grown(45, 8), rivals)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default=MODEL)
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--rivals", nargs="*", default=list(SETTINGS), choices=SETTINGS)
    args = parser.parse_args()
    trial = Trial("transcribe")
    beside_rivals(trial, args.model, args.seconds, args.rivals)
    table.show(trial)


if __name__ == "__main__":
    main()
