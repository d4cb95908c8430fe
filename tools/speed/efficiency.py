"""Says how near a run on the CPU comes to what ONNX Runtime and FFmpeg allow."""

import json
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

import inputs
from answers import run_once
from measure import CORES, FRAMEWISE, apart, process, timed
from trial import Figure, Trial, gpu, read_rows

RUNTIME, DECODERS = "ONNX Runtime", "FFmpeg's decoders"
DECODER_FILES = ("libavcodec", "libdav1d", "libvpx")
PAUSE = b"\xf3\x90"  # x86's instruction for waiting in a loop
POOL_REACH = 8192  # bytes


def workload(trial: Trial) -> tuple[Path, list[str]]:
    videos, frames = inputs.clips(trial, trial.size(3, 1)), trial.size(8, 1)
    rows = inputs.questions(trial.seed, videos, trial.size(4, 2), letters=True)
    trial.input = f"videos: {len(videos)}, questions: {len(rows)}, frames: {frames}"
    return trial.write_rows(rows), [f"--model={inputs.pulled(inputs.SEEING)}", f"--frames={frames}", "--max-tokens=2"]


def thread_pool(library: str, offsets: list[int]) -> set[int]:
    """ONNX Runtime has no symbols. A spinning thread is caught just after a pause, amid its pool's code."""
    code = Path(library).read_bytes()
    pauses = [at for at in offsets if code[at - 2 : at] == PAUSE]
    return {at for at in offsets if any(abs(at - pause) < POOL_REACH for pause in pauses)}


def places(report: str) -> Counter[str]:
    """Counts the samples of a verbose report, whose lines have a count, a file, and an offset in it."""
    rows = [(int(n), file, int(at, 16)) for n, file, at in re.findall(r"(?m)^ *(\d+) *\t(.*?) *\t(0x\w+|0) ", report)]
    found: Counter[str] = Counter()
    for library in {file for _, file, _ in rows}:
        samples = [(n, at) for n, file, at in rows if file == library]
        name, spinning = "Linux" if library.startswith("[kernel") else Path(library).name, set()
        if name.startswith("libonnxruntime"):
            name, spinning = RUNTIME, thread_pool(library, [at for _, at in samples])
        for n, at in samples:
            found["spinning" if at in spinning else DECODERS if name.startswith(DECODER_FILES) else name] += n
    return found


def profile(trial: Trial) -> None:
    """Where `perf record` finds a whole run of SmolVLM2-256M, loading included."""
    questions, flags = workload(trial)
    if gpu() or not shutil.which("perf"):
        trial.notes.append("Skipped: it needs `perf`, and a run on the CPU.")
        return
    data = trial.new_folder() / "perf.data"
    record = ["perf", "record", "--no-buildid-cache", "--event=cpu-clock", "--freq=499", "--output", data]
    process(*record, FRAMEWISE, "run", questions, "--out", trial.new_folder(), *flags)
    report = ["perf", "report", "--stdio", "--verbose", "--field-separator=\t", "--fields=sample,dso,sym"]
    found = places(process(*report, "--input", data).result)
    share = 100 * (found[RUNTIME] + found[DECODERS]) / found.total()
    trial.figures.append(Figure("Samples in kernels and decoders", share, "%", at_least=85))
    trial.notes.append(", ".join(f"{name} {n / found.total():.1%}" for name, n in found.most_common(7)) + ".")
    if not found["Linux"]:
        trial.notes.append("perf may not sample Linux itself here, so the share is too high.")


def field(number: int, value: int | bytes) -> bytes:
    """A field of a protocol buffer."""

    def varint(n: int) -> bytes:
        return bytes([n]) if n < 128 else bytes([n & 127 | 128]) + varint(n >> 7)

    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def gemm_rate(side: int) -> float:
    """The best of several products of square f32 matrices, one of them a weight that is packed beforehand."""
    import numpy
    import onnxruntime

    x = numpy.random.default_rng(0).standard_normal((side, side), numpy.float32)
    floats = field(2, field(1, field(1, 1)))
    node = field(1, b"x") + field(1, b"w") + field(2, b"y") + field(4, b"Gemm")
    weight = field(1, side) * 2 + field(2, 1) + field(8, b"w") + field(9, x.tobytes())
    graph = field(1, node) + field(2, b"gemm") + field(5, weight)
    graph += field(11, field(1, b"x") + floats) + field(12, field(1, b"y") + floats)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = CORES
    model = field(1, 10) + field(8, field(2, 21)) + field(7, graph)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    return 2 * side**3 / min(timed(lambda: session.run(None, {"x": x})).seconds for _ in range(8))


def picture_flops(config: Any) -> float:
    """SmolVLM's tower and connector, on one picture. Sizes that its configuration leaves out are SigLIP's."""
    tower = {"intermediate_size": 3072, "num_hidden_layers": 12} | config["vision_config"]
    width, patches = tower["hidden_size"], (tower["image_size"] // tower["patch_size"]) ** 2
    layer = 4 * width**2 + 2 * width * tower["intermediate_size"] + 2 * patches * width
    ends = width * (3 * tower["patch_size"] ** 2 + config["text_config"]["hidden_size"])
    return 2 * patches * (tower["num_hidden_layers"] * layer + ends)


def token_flops(config: Any, prompt_length: float) -> float:
    """A prompt's token attends to half the prompt on average, and leaves the last layer after its attention."""
    text = config["text_config"]
    width, layers = text["hidden_size"], text["num_hidden_layers"]
    queries, keys = (text["head_dim"] * text[f"num_{kind}_heads"] for kind in ("attention", "key_value"))
    attending = width * (queries + 2 * keys) + queries * prompt_length
    return 2 * (layers * attending + (layers - 1) * width * (queries + 3 * text["intermediate_size"]))


def matrix_rate(trial: Trial) -> None:
    """SmolVLM2-256M's matrix work, counted from its sizes, over the whole time of the stage, against one large Gemm."""
    questions, flags = workload(trial)
    if gpu():
        trial.notes.append("Skipped: it needs a run on the CPU.")
        return
    folder = run_once(trial, questions, *flags).result
    usage, records = read_rows(folder / "usage.jsonl")[-1]["model"], read_rows(folder / "records.jsonl")
    config = json.loads((inputs.folder_of(inputs.SEEING) / "config.json").read_text())
    work = {
        "vision": usage["pictures"] * picture_flops(config),
        "prefill": usage["prefill_tokens"] * token_flops(config, records[0]["prompt_tokens"]),
    }
    best = apart(gemm_rate, trial.size(3072, 512))
    rates = {stage: flops / usage[f"{stage}_ns"] for stage, flops in work.items()}
    rates["both"] = sum(work.values()) / (usage["vision_ns"] + usage["prefill_ns"])
    trial.figures.append(Figure("One large Gemm", best / 1e9, "GFLOP/s"))
    for stage, rate in rates.items():
        trial.figures.append(Figure(f"{stage.title()}, at {rate:.0f} GFLOP/s", 1e11 * rate / best, "%", at_least=80))
