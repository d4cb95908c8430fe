"""Record transformers' log-mel features, for the tests of media.

Usage: python tools/reference/whisper.py (needs transformers 5.27.1)
"""

import json
from pathlib import Path
from typing import Any

import numpy as np
from transformers import WhisperFeatureExtractor

ROOT = Path(__file__).resolve().parents[2]


def signal(length: int) -> Any:
    """A rising tone that fades, with a silent stretch: the tests make the same."""
    n = np.arange(length)
    return (0.5 * np.sin(n * n * 1.5 / length + 1) * 0.01 ** (n / length) * (n // 4000 != 2)).astype(np.float32)


def record_mel() -> None:
    cases = []
    for bins, length in [(80, 96_000), (128, 16_123), (128, 333)]:
        extractor = WhisperFeatureExtractor(feature_size=bins)
        features = extractor(signal(length), sampling_rate=16000, padding="longest").input_features[0].T
        means = {"ByFrame": features.mean(1), "ByBin": features.mean(0), "First": features[0], "Last": features[-1]}
        cases.append({"Bins": bins, "Length": length} | {k: v.astype(float).round(5).tolist() for k, v in means.items()})
    (ROOT / "media" / "testdata" / "mel.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    record_mel()
