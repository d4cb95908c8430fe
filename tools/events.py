"""Makes videos with known event times, and questions on them, for the ablation in docs/ablations.md.

In each video a grey screen turns two colours, each for a while. Needs only Python and the checkout's ffmpeg.
"""

import argparse
import json
import random
import subprocess
from pathlib import Path
from typing import Any

FFMPEG = Path(__file__).resolve().parents[1] / ".deps/bin/ffmpeg"
COLOURS = ["red", "green", "blue", "yellow"]


def make_video(folder: Path, name: str, dice: random.Random) -> list[dict[str, Any]]:
    quarter = dice.randint(6, 15)
    ranges = [f"between {i * quarter} and {(i + 1) * quarter} seconds" for i in range(4)]
    graph = f"color=gray:320x240:10:{4 * quarter}"
    questions: list[dict[str, Any]] = []
    for colour, place in zip(dice.sample(COLOURS, 2), dice.sample(range(4), 2), strict=True):
        length = dice.randint(quarter // 3, quarter)
        start = place * quarter + dice.randint(0, quarter - length)
        graph += f",drawbox=color={colour}:t=fill:enable='gte(t,{start})*lt(t,{start + length})'"
        when = {"video": f"{name}.mp4", "question": f"When is the screen {colour}?", "tags": {"colour": colour}}
        questions.append({**when, "id": f"{name}-{colour}-span", "span": [start, start + length]})
        questions.append({**when, "id": f"{name}-{colour}-choice", "options": ranges, "answer": "ABCD"[place]})
    command = ["-nostdin", "-v", "error", "-y", "-filter_complex", graph, "-pix_fmt", "yuv420p"]
    subprocess.run([FFMPEG, *command, folder / f"{name}.mp4"], check=True)
    return questions


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--videos", type=int, default=20)
    args = parser.parse_args()
    args.folder.mkdir(parents=True, exist_ok=True)
    dice = random.Random(0)
    rows = [row for i in range(args.videos) for row in make_video(args.folder, f"v{i:02}", dice)]
    (args.folder / "questions.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))


if __name__ == "__main__":
    main()
