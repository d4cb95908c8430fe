"""Makes speech with known times, with espeak-ng, and checks that `framewise transcribe` keeps to them.

For each language it prints the share of wrong words, and how far cues start from the sentences that they begin with.
It fails if the cues drift. The model is told the language, since small ones take espeak-ng's German for Yiddish.
"""

import argparse
import array
import itertools
import json
import random
import re
import subprocess
import sys
import tempfile
import wave
from pathlib import Path
from statistics import median
from typing import Any

from measure import FRAMEWISE

RATE = 22050  # espeak-ng's

# A sentence is one phrase of each line.
PHRASES = {
    "en": """The old doctor|My younger brother|A tired teacher|The police officer|Our new neighbor|The little girl
        opened the window|found a letter|bought some bread|painted the door|lost the keys|cleaned the kitchen
        before the train arrived.|while everyone was sleeping.|because it was raining.|early in the morning.""",
    "de": """Der alte Mann|Meine kleine Schwester|Ein müder Lehrer|Die junge Frau|Unser neuer Nachbar|Das Kind
        öffnet das Fenster|findet einen Brief|kauft frisches Brot|sucht den Schlüssel|trinkt einen Kaffee
        bevor der Zug kommt.|während alle schlafen.|weil es heute regnet.|früh am Morgen.""",
    "es": """El viejo médico|Mi hermana pequeña|Un profesor cansado|La mujer joven|Nuestro nuevo vecino|La niña
        abre la ventana|encuentra una carta|compra pan fresco|busca las llaves|limpia la cocina
        antes de la cena.|mientras todos duermen.|porque hoy hace frío.|temprano por la mañana.""",
    "ru": """Старый врач|Мой младший брат|Усталый учитель|Молодая женщина|Наш новый сосед|Маленькая девочка
        открывает окно|читает письмо|покупает хлеб|ищет ключи|готовит ужин
        рано утром.|пока все спят.|потому что идёт дождь.|после работы.""",
}

Cue = dict[str, Any]  # start, end and text


def speak(path: Path, language: str, seconds: float, seed: int = 0) -> list[Cue]:
    """Writes a WAV file of sentences, with short pauses and a few long ones, and returns their times."""
    chance = random.Random(f"{language}{seed or ''}")
    phrases = [line.strip().split("|") for line in PHRASES[language].splitlines()]
    sentences = [" ".join(parts) for parts in itertools.product(*phrases)]
    chance.shuffle(sentences)
    sound, cues = array.array("h"), []
    for text in itertools.cycle(sentences):
        voice = {"en": "en-us"}.get(language, language)
        spoken = array.array("h", subprocess.check_output(["espeak-ng", "-v", voice, "-s155", "--stdout", text])[44:])
        loud = [i for i, sample in enumerate(spoken) if abs(sample) > 100]
        if len(sound) + len(spoken) > seconds * RATE:
            break
        cues.append({"start": (len(sound) + loud[0]) / RATE, "end": (len(sound) + loud[-1]) / RATE, "text": text})
        pause = chance.uniform(2, 5) if chance.random() < 0.05 else chance.uniform(0.1, 0.6)
        sound.extend(spoken + array.array("h", bytes(2 * int(pause * RATE))))
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, RATE, 0, "NONE", ""))
        file.writeframes(sound.tobytes())
    return cues


def words(cues: list[Cue]) -> tuple[list[str], dict[int, float]]:
    """All the words, and the times of those that begin a cue."""
    found: list[str] = []
    starts = {}
    for cue in cues:
        starts[len(found)] = cue["start"]
        found += re.findall(r"\w+", cue["text"].lower())
    return found, starts


def align(said: list[str], heard: list[str]) -> tuple[int, list[tuple[int, int]]]:
    """The edit distance, and the places of the words that it pairs. difflib would pair distant, similar sentences."""
    costs = [list(range(len(heard) + 1))]
    for word in said:
        above, row = costs[-1], [len(costs)]
        for j, other in enumerate(heard):
            row.append(min(above[j] + (word != other), above[j + 1] + 1, row[j] + 1))
        costs.append(row)
    i, j, pairs = len(said), len(heard), []
    while i and j:
        if costs[i][j] == costs[i - 1][j - 1] + (said[i - 1] != heard[j - 1]):
            i, j = i - 1, j - 1
            pairs.append((i, j))
        elif costs[i][j] == costs[i - 1][j] + 1:
            i -= 1
        else:
            j -= 1
    return costs[-1][-1], pairs[::-1]


def measure(truth: list[Cue], cues: list[Cue]) -> dict[str, float]:
    (said, began), (heard, starts) = words(truth), words(cues)
    wrong, pairs = align(said, heard)
    offsets = [starts[j] - began[i] for i, j in pairs if i in began and j in starts]
    result = {"wrong words": wrong / len(said), "sentences": len(truth), "timed": len(offsets)}
    if offsets:
        fifth, sizes = max(1, len(offsets) // 5), sorted(map(abs, offsets))
        result |= {"median offset": median(sizes), "90% within": sizes[len(sizes) * 9 // 10]}
        result["drift"] = median(offsets[-fifth:]) - median(offsets[:fifth])
    return {name: round(value, 3) for name, value in result.items()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="openai/whisper-base")
    parser.add_argument("--languages", default="en,de,es", help=f"from {', '.join(PHRASES)}")
    parser.add_argument("--seconds", type=float, default=600)
    args = parser.parse_args()
    failed = []
    for language in args.languages.split(","):
        with tempfile.NamedTemporaryFile(suffix=".wav") as file:
            truth = speak(Path(file.name), language, args.seconds)
            command = [FRAMEWISE, "transcribe", file.name, "--model", args.model, "--language", language, "--json"]
            transcript = json.loads(subprocess.check_output(command))
        result = measure(truth, transcript["cues"])
        print(json.dumps({"language": language} | result), flush=True)
        in_time = result["timed"] > len(truth) / 4 and result["median offset"] < 0.5 and abs(result["drift"]) < 0.3
        if not in_time:
            failed.append(language)
    sys.exit(f"failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
