"""Makes a checkpoint of each family with made-up weights: as wide as the smallest published models, but shallow.

The vocabulary has one token for each byte, so the output layer costs far less than a real one.
"""

import json
import sys
from pathlib import Path
from typing import Any

from measure import ROOT

TEXT = {"hidden_size": 1024, "intermediate_size": 3072, "num_hidden_layers": 4}
TEXT |= {"num_attention_heads": 8, "num_key_value_heads": 2}
TOWER = {"hidden_size": 1024, "intermediate_size": 4096}
QWEN_TOWER = TOWER | {"num_heads": 16, "depth": 2, "out_hidden_size": 1024}
QWEN3_TOWER = QWEN_TOWER | {"deepstack_visual_indexes": [0]}
EXPERTS = {"num_experts": 16, "num_experts_per_tok": 4, "moe_intermediate_size": 768, "mlp_only_layers": []}
RECURRENT = {"linear_num_key_heads": 16, "linear_num_value_heads": 16}
LAYERS = {"layer_types": ["linear_attention"] * 3 + ["full_attention"]}
QWEN25_ROTARY = {"rope_scaling": {"mrope_section": [16, 24, 24]}}
EARS = {"audio_config": {"output_dim": 1024}}
INTERNVL_TOWER = TOWER | {"num_attention_heads": 16, "num_hidden_layers": 2, "image_size": [448, 448]}

# By the name of a recipe in internal/testmodel/recipes.json: what to change in its config.json.
WIDENED: dict[str, dict[str, Any]] = {
    "qwen2_5_vl": TEXT | QWEN25_ROTARY | {"vision_config": QWEN_TOWER},
    "qwen3_vl": {"text_config": TEXT, "vision_config": QWEN3_TOWER},
    "qwen3_vl_moe": {"text_config": TEXT | EXPERTS, "vision_config": QWEN3_TOWER},
    "qwen3_5": {"text_config": TEXT | RECURRENT | LAYERS, "vision_config": QWEN_TOWER},
    "internvl": {"text_config": TEXT, "vision_config": INTERNVL_TOWER},
    "qwen2_5_omni": {"thinker_config": {"text_config": TEXT | QWEN25_ROTARY, "vision_config": QWEN_TOWER} | EARS},
    "qwen3_omni_moe": {"thinker_config": {"text_config": TEXT | EXPERTS, "vision_config": QWEN3_TOWER} | EARS},
}
INTERNVL_FILES = {
    "preprocessor_config.json": {"size": {"height": 448, "width": 448}},
    "processor_config.json": {"image_seq_length": 256},
}


def write(folder: Path, family: str) -> None:
    sys.path.append(str(ROOT / "tools/reference"))
    import checkpoints

    recipe = next(recipe for recipe in checkpoints.RECIPES["checkpoints"] if recipe["name"] == family)
    folder.mkdir()
    checkpoints.assemble(folder, recipe)
    checkpoints.write_files(folder, {"config.json": WIDENED[family]} | (INTERNVL_FILES if family == "internvl" else {}))
    (folder / "generation_config.json").write_text(json.dumps({}))  # no repetition penalty
    config = checkpoints.read_config(folder)
    shapes = checkpoints.published_shapes(config, recipe)
    checkpoints.write_weights(folder / "model.safetensors", shapes, config.model_type)
