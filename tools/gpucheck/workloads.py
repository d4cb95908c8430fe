"""The steps of check.py, and the videos, questions and weights that they run on."""

import json
import os
import random
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

HERE = Path(__file__).resolve().parent
# Each is one token of Qwen's, after a space.
WORDS = ["the", "man", "woman", "car", "house", "river", "door", "light", "night", "road", "town", "child", "dog"]
# On the small checkpoints, transformers' own bf16 logits are a median 0.02 from its f32 ones, and never 0.1 away, but
# for the 2 to 3% of tokens that rounding sends to another expert.
MEDIAN_LIMIT, FAR_SHARE_WITH_EXPERTS, SAME_TOKEN_LIMIT = 0.03, 0.1, 0.8


@dataclass(frozen=True)
class Host:
    work: Path
    environment: dict[str, str]
    deadline: float
    rehearsal: bool

    def run(self, *command: Any) -> str:
        """Runs a program of the bundle, or a script beside this one, within the step's time."""
        name, *args = map(str, command)
        script = name.endswith(".py")
        program = [sys.executable, str(HERE / name)] if script else [str(self.work / "bin" / name)]
        done = subprocess.run(
            program + args,
            env=os.environ if script else self.environment,
            capture_output=True,
            text=True,
            timeout=self.deadline - time.monotonic(),
        )
        if done.returncode:
            raise RuntimeError(f"{name} ended with {done.returncode}: {done.stdout[-4000:]}{done.stderr[-1500:]}")
        return done.stdout

    def json(self, *command: Any) -> Any:
        return json.loads(self.run(*command))

    def model(self) -> Path:
        """Qwen3-VL-8B with random weights."""
        folder = self.work / "model"
        if not folder.exists():
            self.run("weights.py", self.work / "qwen3-vl-8b", folder, *["--small"] * self.rehearsal)
        return folder

    def video(self, size: str) -> Path:
        """Five minutes of moving, grainy H.264, with x264's default of a keyframe every 250 frames."""
        path, piece = self.work / f"{size}.mp4", self.work / "piece.mp4"
        if not path.exists():
            source = f"testsrc2=size={size}:rate=25:duration={1 if self.rehearsal else 10},noise=alls=8:allf=t"
            rate = ["-b:v", f"{int(size.split('x')[0]) * 2}k"]
            self.run("ffmpeg", "-y", "-f", "lavfi", "-i", source, "-c:v", "libx264", "-preset", "fast", *rate, piece)
            self.run("ffmpeg", "-stream_loop", 29, "-i", piece, "-c", "copy", path)
        return path


@dataclass(frozen=True)
class Workload:
    videos: int
    sample: int
    source: str
    frames: int
    questions: tuple[int, ...]  # a video, in rotation
    words: int
    answer_tokens: int
    flags: tuple[Any, ...] = ()


# A letter and the end token.
SHORT = Workload(900, 48, "1280x720", 32, (3,), 60, 2)
# 50,176 pixels exactly would be rounded down a block.
LONG = Workload(960, 30, "360x360", 64, (9, 8, 9, 8, 9), 2700, 300, ("--max-pixels", 52000))


def scaled(host: Host, w: Workload) -> Workload:
    return replace(w, sample=2, frames=4, words=20, answer_tokens=3) if host.rehearsal else w


def question_file(host: Host, w: Workload) -> Path:
    folder, video, words = host.work / "questions", host.video(w.source), random.Random(0)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    with open(folder / "questions.jsonl", "w") as rows:
        for v in range(w.sample):
            os.link(video, folder / f"{v}.mp4")
            for q in range(w.questions[v % len(w.questions)]):
                question = " ".join([f"{q}.", *words.choices(WORDS, k=w.words)])
                print(json.dumps({"id": f"{v}-{q}", "video": f"{v}.mp4", "question": question}), file=rows)
    return folder / "questions.jsonl"


def time_run(host: Host, w: Workload, *flags: Any) -> dict[str, Any]:
    w = scaled(host, w)
    questions = question_file(host, w)
    command = ["framewise", "run", questions, "--model", host.model(), "--out", questions.parent / "run", "--json"]
    sizes = ["--frames", w.frames, "--max-tokens", w.answer_tokens]
    usage = host.json(*command, "--device", "cuda:0", *sizes, *w.flags, *flags)["usage"][-1]
    model, seconds = usage["model"], (usage["checking_ns"] + usage["answering_ns"]) / 1e9
    return {
        "device": usage["device"],
        "videos": w.sample,
        "loading_seconds": round(usage["loading_ns"] / 1e9, 1),
        "seconds_a_video": round(seconds / w.sample, 3),
        f"minutes_for_{w.videos}": round((usage["loading_ns"] / 1e9 + seconds * w.videos / w.sample) / 60, 1),
        "stage_seconds": {s: round(model[f"{s}_ns"] / 1e9, 2) for s in ("vision", "prefill", "decode", "starved")},
        "peak_host_bytes": usage["peak_memory_bytes"],
    } | {name: model.get(name) for name in ("prefill_tokens", "output_tokens", "yields", "gpu")}


def is_close(distance: dict[str, float], far_share: float = 0) -> bool:
    near = distance["median"] < MEDIAN_LIMIT and distance["far"] <= far_share * distance["tokens"]
    return near and distance["same_token"] > SAME_TOKEN_LIMIT


def logits(host: Host) -> Any:
    """CUDA in bf16 against the CPU in f32. The null device computes nothing, so there it only has to run."""

    def check(family: str) -> Any:
        try:
            ways = host.json("compare", "logits", family)
        except RuntimeError as error:
            return {"error": str(error)}
        far_share = FAR_SHARE_WITH_EXPERTS if "moe" in family else 0
        close = all(is_close(way, far_share) for way in ways.values())
        return ways if close or host.rehearsal else ways | {"error": "too far from the CPU"}

    families = host.json("compare", "families")
    with ThreadPoolExecutor(max(1, (os.cpu_count() or 1) // 2)) as pool:
        results = dict(zip(families, pool.map(check, families), strict=True))
    if any("error" in result for result in results.values()):
        raise RuntimeError(json.dumps(results))
    return results


def whisper(host: Host) -> Any:
    result = host.json("compare", "whisper", *["small"] * host.rehearsal)
    if not (is_close(result["logits"]) or host.rehearsal):
        raise RuntimeError(f"too far from the CPU: {json.dumps(result)}")
    return result


def short_answers(host: Host) -> Any:
    return time_run(host, SHORT)


def long_answers(host: Host) -> Any:
    return time_run(host, LONG)


def attention_forms(host: Host) -> Any:
    """One cacheful of long answers in each form."""
    sample = replace(LONG, sample=10)
    return {form: time_run(host, sample, "--decode-attention", form) for form in ("plain", "folded")}


def batching(host: Host) -> Any:
    return host.json("compare", "batching", host.model())


def tower(host: Host) -> Any:
    """The tower's attention through cuDNN, against the default. A rehearsal gets as far as asking for cuDNN."""
    try:
        return host.json("compare", "tower", host.model(), *["small"] * host.rehearsal)
    except RuntimeError as error:
        if host.rehearsal and "cuDNN is unavailable" in str(error):
            return "the null device has no cuDNN"
        raise


def transformers(host: Host) -> Any:
    w = replace(scaled(host, LONG), sample=1)
    return host.json("rival.py", host.model(), question_file(host, w), w.frames, w.answer_tokens)


def nvdec(host: Host) -> Any:
    """NVDEC must give the CPU's pixels; then each decoder is timed on the short workload's frames."""
    questions = question_file(host, scaled(host, replace(SHORT, sample=3)))
    videos = sorted(questions.parent.glob("*.mp4"))
    cpu, gpu = (host.json("framewise", "sample", videos[0], "--json", "--decoder", d) for d in ("cpu", "nvdec"))
    if cpu["frames"] != gpu["frames"] or gpu["decoder"] != "nvdec" and not host.rehearsal:
        raise RuntimeError(f"decoder: {gpu['decoder']}; same frames as the CPU's: {cpu['frames'] == gpu['frames']}")
    flags = ["--size=1152x640", "--decoder=cpu,nvdec,both", "--no-cold", "--passes=1", "--json"]
    profile = host.json("framewise", "profile", *videos, f"--frames={scaled(host, SHORT).frames}", *flags)
    return {f"{r['decoder']}_videos_a_second": round(r["warm"]["videos_per_second"], 2) for r in profile["results"]}
