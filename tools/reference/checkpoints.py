"""Make the checkpoints and pictures of internal/testmodel/recipes.json, exactly as that package does."""

import hashlib
import json
import lzma
import math
import re
from collections import defaultdict
from pathlib import Path
from typing import Any

import numpy as np
import torch
import transformers
from huggingface_hub import snapshot_download
from safetensors.torch import load_file, save_file

ROOT = Path(__file__).resolve().parents[2]
RECORDED = ROOT / "internal" / "testmodel" / "recorded"
RECIPES = json.loads((RECORDED.parent / "recipes.json").read_text())
SHARED = ROOT.parent / "shared" / "checkpoints"
SPECIAL_TOKENS = """<|endoftext|> <|im_start|> <|im_end|> <|vision_start|> <|vision_end|> <|image_pad|> <|video_pad|>
    <image> <video> <fake_token_around_image> <global-img> <img> </img> <IMG_CONTEXT>
    <|audio_start|> <|audio_end|> <|audio_pad|>
    <|vision_bos|> <|vision_eos|> <|IMAGE|> <|VIDEO|> <|audio_bos|> <|audio_eos|> <|AUDIO|>"""

Shapes = dict[str, list[int]]


def noise(name: str, count: int) -> Any:
    """Bytes that depend on a name alone: SplitMix64 from its SHA-256."""
    seed = np.uint64(int.from_bytes(hashlib.sha256(name.encode()).digest()[:8], "little"))
    x = seed + np.arange((count + 7) // 8, dtype=np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    x = (x ^ x >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    x = (x ^ x >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return (x ^ x >> np.uint64(31)).view(np.uint8)[:count]


def picture(name: str, width: int, height: int) -> Any:
    """Coloured squares of 20 pixels, with some grain."""
    rows, columns = height // 20 + 1, width // 20 + 1
    squares = noise(name, rows * columns * 3).reshape(rows, columns, 3).repeat(20, 0).repeat(20, 1)
    return squares[:height, :width] // 4 * 3 + noise(name + " grain", height * width * 3).reshape(height, width, 3) // 4


def sound(samples: int) -> Any:
    """A square wave with some hiss, whose pitch and loudness change ten times a second."""
    i = np.arange(samples)
    notes = noise("notes", 2 * (samples // 1600 + 1)).astype(int).reshape(-1, 2)[i // 1600]
    gain, half_period = notes[:, 0] % 16, notes[:, 1] % 60 + 2
    return (gain * gain * (i // half_period % 2 * 256 + noise("hiss", samples) - 256) / 65536).astype(np.float32)


def centre_and_spread(name: str, shape: list[int], model_type: str) -> tuple[float, float]:
    """A range for a weight's values that keeps activations near 1, and doubles attention's scores."""
    gain = 2 if re.search(r"q_proj|q_norm", name) else 1.4 if "attn.qkv" in name else 1
    if name.endswith(("cls_token", "position_embeddings")):
        return 0, 1
    if len(shape) > 1:
        return 0, round(
            gain * math.sqrt(3 / (128 if len(shape) == 3 and "conv" not in name else math.prod(shape[1:]))), 4
        )
    if name.endswith("A_log"):
        return -3, 2  # slow decay, so that the recurrent state remembers the video
    if name.endswith("bias"):
        return 0, 0.3
    from_one = model_type.startswith("qwen3_5") and not re.search(r"visual|linear_attn", name)
    return gain - from_one, 0.5


def write_weights(path: Path, shapes: Shapes, model_type: str) -> None:
    tensors = {}
    for name, shape in shapes.items():
        centre, spread = centre_and_spread(name, shape, model_type)
        levels = (centre + spread * (np.arange(256) / 127.5 - 1)).astype(np.float32)
        halves = (levels.view(np.uint32) >> 16).astype(np.uint16)[noise(name, math.prod(shape))]
        tensors[name] = torch.from_numpy(halves).view(torch.bfloat16).reshape(shape)
    save_file(tensors, path)


def compact(shapes: Shapes, model_type: str) -> list[str]:
    """One line for the weights that differ only in their layer or expert: name, shape, centre and spread."""
    lines = [
        " ".join([name, "x".join(map(str, shape)), *map(str, centre_and_spread(name, shape, model_type))])
        for name, shape in shapes.items()
    ]
    return sorted(join_numbered(join_numbered(lines, r"(?<=\.)(\d+)(?=\.)"), r"(?<=\.experts\.)(\d+)"))


def join_numbered(lines: list[str], number: str) -> list[str]:
    """Join the lines that differ only in a pattern's first match."""
    groups: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for line in lines:
        pieces = re.split(number, line, maxsplit=1)
        groups[tuple(pieces[::2])] += map(int, pieces[1:2])
    return [("{" + ",".join(map(str, sorted(numbers))) + "}").join(ends) for ends, numbers in groups.items()]


def merge(base: Any, patch: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(patch, dict)):
        return patch
    return base | {key: merge(base.get(key), value) for key, value in patch.items()}


def write_files(folder: Path, files: dict[str, Any]) -> None:
    for name, patch in files.items():
        path = folder / name
        if isinstance(patch, str):
            path.write_text(patch)
        else:
            path.write_text(json.dumps(merge(json.loads(path.read_text()) if path.exists() else {}, patch)))


def assemble(folder: Path, recipe: dict[str, Any]) -> None:
    """Write all of a checkpoint but its weights."""
    (folder / "tokenizer.json").write_bytes((RECORDED / "tokenizer.json").read_bytes())
    for source in recipe.get("sources", []):
        origin = snapshot_download(source, allow_patterns=["*.json"]) if "/" in source else SHARED / source
        for path in Path(origin).iterdir():
            if path.suffix in (".json", ".jinja"):
                (folder / path.name).write_bytes(path.read_bytes())
            elif path.suffix == ".xz":
                (folder / path.stem).write_bytes(lzma.decompress(path.read_bytes()))
    for layer in recipe.get("layers", []):
        write_files(folder, RECIPES["layers"][layer])


def write_byte_tokenizer() -> None:
    """A tokenizer with one token for each byte, and every family's special tokens."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers

    tokenizer = Tokenizer(models.BPE({c: i for i, c in enumerate(sorted(pre_tokenizers.ByteLevel.alphabet()))}, []))
    tokenizer.pre_tokenizer, tokenizer.decoder = pre_tokenizers.ByteLevel(add_prefix_space=False), decoders.ByteLevel()
    tokenizer.add_special_tokens(SPECIAL_TOKENS.split())
    (RECORDED / "tokenizer.json").write_text(tokenizer.to_str() + "\n")


def read_config(folder: Path | str) -> Any:
    """A checkpoint's configuration, or for an Omni model that of its thinker."""
    config = transformers.AutoConfig.from_pretrained(folder)
    return getattr(config, "thinker_config", config)


def model_class(config: Any) -> Any:
    sees = hasattr(config, "vision_config")
    return transformers.AutoModelForImageTextToText if sees else transformers.AutoModelForCausalLM


def published_shapes(config: Any, recipe: dict[str, Any]) -> Shapes:
    """The weights of a model built on the meta device, named and laid out as its makers publish them."""
    with torch.device("meta"):
        model = model_class(config).from_config(config)
    experts, omni = recipe.get("experts"), [(r"^model\.(?=visual|audio)", ""), (r"^model\.language_model", "model")]
    omni.append(("^", recipe.get("prefix", "thinker.")))
    renames = {
        "qwen2_5_omni_thinker": omni,
        "qwen3_omni_moe_thinker": omni,
        "qwen2_5_vl": [(r"^model\.visual", "visual"), (r"^model\.language_model", "model")],
        "internvl": [
            (r"^model\.language_model", "language_model.model"),
            (r"^model\.", ""),
            ("^lm_", "language_model.lm_"),
        ],
    }
    shapes: Shapes = {}
    for name, weight in model.named_parameters():
        for old, new in renames.get(config.model_type, []):
            name = re.sub(old, new, name)
        if experts == "separate" and ".experts." in name:
            head, _, stacked = name.rpartition(".")
            parts, (count, rows, columns) = stacked.split("_")[:-1], weight.shape
            shapes |= {
                f"{head}.{i}.{p}_proj.weight": [rows // len(parts), columns] for i in range(count) for p in parts
            }
        else:
            shapes[name] = list(weight.mT.shape if experts == "transposed" and ".experts." in name else weight.shape)
    return shapes


def stored_shapes(path: Path) -> Shapes:
    return {name: list(weight.shape) for name, weight in load_file(path).items()}
