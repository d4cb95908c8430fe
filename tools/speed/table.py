"""Turns trials into Markdown and JSON."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from measure import Timing
from trial import Figure, Trial

SPEED_UP = 2


def figures_of(timing: Timing) -> dict[str, Any]:
    return {name: getattr(timing, name) for name in ("seconds", "cpu_seconds", "peak_bytes", "tries")}


def against(trial: Trial, lower: bool) -> dict[str, Any] | None:
    if not trial.ours or not trial.best(lower):
        return None
    name, timing = trial.best(lower)[0]
    ratio = timing.seconds / trial.ours.seconds
    verdict = "met" if ratio >= SPEED_UP else "ahead" if ratio >= 1 else "behind"
    return {"rival": name, "seconds": timing.seconds, "ratio": ratio, "target": None if trial.quick else verdict}


def growth(trial: Trial) -> dict[str, Any] | None:
    if not (trial.ours and trial.smaller and (before := trial.smaller.ours)):
        return None
    assert trial.ours.peak_bytes and before.peak_bytes
    job, time = trial.scale / trial.smaller.scale, trial.ours.seconds / before.seconds
    memory = trial.ours.peak_bytes / before.peak_bytes
    return {"job": job, "time": time, "memory": memory, "target": "met" if max(time, memory) <= job else "missed"}


def judge(figure: Figure) -> str | None:
    if figure.at_most is not None:
        return "met" if figure.value <= figure.at_most else "missed"
    if figure.at_least is not None:
        return "met" if figure.value >= figure.at_least else "missed"
    return None


def result_of(trial: Trial) -> dict[str, Any]:
    return {
        "case": trial.case,
        "input": trial.input,
        "framewise": trial.ours and figures_of(trial.ours),
        "rivals": {name: figures_of(timing) for name, timing in trial.rivals.items()},
        "same_precision": against(trial, lower=False),
        "lower_precision": against(trial, lower=True),
        "growth": growth(trial),
        "figures": [asdict(f) | {"target": None if trial.quick else judge(f)} for f in trial.figures],
        "notes": trial.notes,
        "failures": trial.failures,
    }


def line(cells: Iterable[object]) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def grid(header: str, rows: list[list[str]]) -> list[str]:
    names = header.split("|")
    return [line(names), line(["---"] * len(names)), *map(line, rows), ""] if rows else []


def number(value: float) -> str:
    return f"{value:.3g}" if value < 100 else f"{value:.0f}"


def with_verdict(text: str, verdict: str | None) -> str:
    return text if not verdict else f"{text}: {verdict}" if verdict == "met" else f"{text}: **{verdict}**"


def timing_row(result: dict[str, Any]) -> list[str]:
    ours, grew = result["framewise"], result["growth"]
    cells = [result["case"], result["input"], *map(number, (ours["seconds"], ours["cpu_seconds"]))]
    cells.append(f"{ours['peak_bytes'] / 1e6:.0f}")
    for best in result["same_precision"], result["lower_precision"]:
        cells += [number(best["seconds"]), with_verdict(f"{best['ratio']:.2f}x", best["target"])] if best else ["", ""]
    return [*cells, with_verdict("{time:.1f}x, {memory:.1f}x".format(**grew), grew["target"]) if grew else ""]


def figure_row(result: dict[str, Any], figure: dict[str, Any]) -> list[str]:
    bounds = [f"{b.replace('_', ' ')} {figure[b]}" for b in ("at_most", "at_least") if figure[b] is not None]
    value = f"{number(figure['value'])} {figure['unit']}"
    return [result["case"], result["input"], figure["name"], value, with_verdict("".join(bounds), figure["target"])]


def markdown(results: list[dict[str, Any]]) -> str:
    timings = [timing_row(r) for r in results if r["framewise"]]
    figures = [figure_row(r, figure) for r in results for figure in r["figures"]]
    rivals = [
        [r["case"], r["input"], name, number(timing["seconds"]), number(timing["cpu_seconds"])]
        for r in results
        for name, timing in r["rivals"].items()
    ]
    lines = [
        *grid("Case|Input|Seconds|CPU seconds|Peak MB|Best rival|Ratio|In bf16|Ratio|Growth: time, memory", timings),
        *grid("Case|Input|Figure|Value|Target", figures),
        *grid("Case|Input|Rival|Seconds|CPU seconds", rivals),
    ]
    for kind, word in ("notes", ""), ("failures", "**Failed:** "):
        lines += [f"- {word}{r['case']} ({r['input']}): {text}" for r in results for text in r[kind]]
    return "\n".join(lines)


def show(*trials: Trial) -> None:
    """Ends a script that runs one case on the caller's own files."""
    print(markdown([result_of(trial) for trial in trials]))
    raise SystemExit(any(trial.failures for trial in trials))
