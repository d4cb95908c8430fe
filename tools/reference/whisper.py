"""Record transformers' log-mel features, and Whisper's tokens and logits, for the tests of media and models/whisper.

Usage: python tools/reference/whisper.py (needs transformers 5.27.1)
"""

import json
import subprocess
from pathlib import Path
from typing import Any

import numpy as np
import torch
from checkpoints import noise
from transformers import (
    GenerationConfig,
    WhisperConfig,
    WhisperFeatureExtractor,
    WhisperForConditionalGeneration,
    WhisperProcessor,
)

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
        cases.append(
            {"Bins": bins, "Length": length} | {k: v.astype(float).round(5).tolist() for k, v in means.items()}
        )
    (ROOT / "media" / "testdata" / "mel.json").write_text(json.dumps(cases, separators=(",", ":")) + "\n")


def generate(model: Any, features: Any) -> list[int]:
    """One window's prompt and greedy tokens."""
    result = model.generate(features, return_timestamps=True, force_unique_generate_call=True)
    return list(result[0].tolist())


def published(name: str) -> dict[str, Any]:
    video = ROOT.parent / "shared" / "videos" / "real_friday_speech.mp4"
    mono = ["-af", "aresample=16000:ochl=mono:osf=flt:rematrix_maxval=1", "-f", "f32le", "-"]
    sound = subprocess.check_output([str(ROOT / ".deps/bin/ffmpeg"), "-v", "error", "-i", str(video), *mono])
    processor = WhisperProcessor.from_pretrained(name)
    features = processor(np.frombuffer(sound, np.float32), sampling_rate=16000, return_tensors="pt").input_features
    tokens = generate(WhisperForConditionalGeneration.from_pretrained(name), features)
    return {"Tokens": tokens, "Text": processor.decode(tokens, skip_special_tokens=True).strip()}


def small_model() -> Any:
    """testmodel.SmallWhisper."""
    end = 259
    ids = {"bos_token_id": end, "eos_token_id": end, "pad_token_id": end, "decoder_start_token_id": end + 1}
    sizes = {"layers": 2, "attention_heads": 2, "ffn_dim": 512}
    stacks = {f"{stack}_{name}": size for stack in ("encoder", "decoder") for name, size in sizes.items()}
    config = WhisperConfig(
        d_model=128, num_mel_bins=128, vocab_size=end + 1508, max_target_positions=24, **stacks, **ids
    )
    model = WhisperForConditionalGeneration(config).eval()
    for name, weight in model.named_parameters():
        centre, spread = (1, 0.5) if name.endswith("norm.weight") else (0, 0.125)
        levels = (centre + spread * (np.arange(256) / 127.5 - 1)).astype(np.float32)
        levels = (levels.view(np.uint32) >> 16 << 16).view(np.float32)
        weight.data.copy_(torch.from_numpy(levels[noise(name, weight.numel())]).reshape(weight.shape))
    model.generation_config = GenerationConfig(
        lang_to_id={"<|en|>": end + 2, "<|de|>": end + 3},
        task_to_id={"transcribe": end + 4},
        no_timestamps_token_id=end + 6,
        suppress_tokens=[1, 2, end - 1, end + 1, end + 4, end + 5],
        max_initial_timestamp_index=50,
        max_length=24,
        is_multilingual=True,
        forced_decoder_ids=[[1, None], [2, end + 4]],
        **ids,
    )
    return model


def small(model: Any, seed: int) -> dict[str, Any]:
    n = np.arange((2 + seed) * 16000)
    beeps = (0.3 * np.sin(n * (3 + seed + n // 8000 % 7) / 25) * (n % 8000 < 3000)).astype(np.float32)
    features = WhisperFeatureExtractor(feature_size=128)(beeps, sampling_rate=16000, return_tensors="pt").input_features
    tokens = generate(model, features)
    logits = model(features, decoder_input_ids=torch.tensor([tokens[:-1]])).logits[0]
    return {"Tokens": tokens, "Logits": logits[:, ::250].double().round(decimals=4).tolist()}


def record_models() -> None:
    model = small_model()
    recorded = {
        "Published": {name: published(name) for name in ("openai/whisper-base", "openai/whisper-tiny.en")},
        "Small": [small(model, seed) for seed in range(4)],
    }
    path = ROOT / "models" / "whisper" / "testdata" / "transformers.json"
    path.write_text(json.dumps(recorded, separators=(",", ":")) + "\n")


if __name__ == "__main__":
    torch.set_grad_enabled(False)
    record_mel()
    record_models()
