"""Times `framewise run` against a loopback server that answers at once, beside frame sampling alone."""

import argparse
import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import inputs
import table
from measure import FRAMEWISE, Timing, process
from trial import Figure, Trial, expect, read_rows

QUESTIONS = 8
REPLY = json.dumps({"model": "instant", "choices": [{"finish_reason": "stop", "message": {"content": "A"}}]}).encode()


class Instant(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def do_POST(self) -> None:
        left = int(self.headers["Content-Length"])
        while left > 0 and (block := self.rfile.read(min(left, 1 << 16))):
            left -= len(block)
        self.send_response(200)
        self.send_header("Content-Length", str(len(REPLY)))
        self.end_headers()
        self.wfile.write(REPLY)

    def log_message(self, *_: object) -> None:
        pass


@contextmanager
def instant_model() -> Iterator[list[str]]:
    """Gives the flags that reach it."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Instant) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield ["--model=openai:instant", f"--base-url=http://127.0.0.1:{server.server_port}/v1"]
        finally:
            server.shutdown()


def beside_sampling(trial: Trial, video: Path, copies: int, frames: int, binary: Path = FRAMEWISE) -> None:
    videos = inputs.copies(trial, video, copies)
    rows = inputs.questions(trial.seed, videos, QUESTIONS, letters=True)
    trial.input = f"videos: {copies}, questions: {len(rows)}, frames: {frames}"
    questions, folders = trial.write_rows(rows), []
    with instant_model() as model:

        def run() -> Timing:
            folders.append(trial.new_folder())
            return process(binary, "run", questions, *model, f"--frames={frames}", "--out", folders[-1])

        served = trial.time(run)
    records = read_rows(folders[-1] / "records.jsonl")
    expect("number of answers", len(rows), len(records))
    once = [f"--frames={frames}", "--size={}x{}".format(*records[0]["clip"]["size"]), "--passes=0", "--no-cold"]
    alone = trial.median(lambda: process(binary, "profile", *videos, *once))
    trial.figures.append(Figure("Sampling alone", alone.seconds, "s"))
    trial.figures.append(Figure("Share of its rate", 100 * alone.seconds / served.seconds, "%"))


def served(trial: Trial) -> None:
    """A loopback server answers at once, on the same cores. `profile` takes the same frames at the same size."""
    beside_sampling(trial, inputs.video(trial, 360, 60 * trial.size(6, 1)), trial.grown(1, 1), trial.size(32, 2))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("video", type=Path)
    parser.add_argument("--copies", type=int, default=12)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--framewise", type=Path, default=FRAMEWISE)
    args = parser.parse_args()
    trial = Trial("run-served", repeats=args.repeats)
    beside_sampling(trial, args.video, args.copies, 32, args.framewise)
    table.show(trial)


if __name__ == "__main__":
    main()
