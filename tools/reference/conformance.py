"""Record what transformers makes of the checkpoints and cases of internal/testmodel/recipes.json.

Usage: python tools/reference/conformance.py [CHECKPOINT...]
It needs transformers 5.27.1, peft, torchvision and num2words.
"""

import hashlib
import json
import sys
import tempfile
from pathlib import Path
from typing import Any

import checkpoints
import numpy as np
import peft
import torch
import transformers
from checkpoints import RECIPES, RECORDED, ROOT, noise, picture, sound
from transformers.video_utils import VideoMetadata

EXPECTED = ROOT / "models" / "conformance" / "testdata"
REAL_QUESTIONS = {
    "SmolLM2-135M-Instruct": [
        "Why is the sky blue?",
        "Why is the sea salty? Be thorough.",
        "Write a poem about tides.",
    ],
    "SmolVLM2-256M-Video-Instruct": [
        "Describe the video in detail.",
        "Describe the colours in detail, frame by frame.",
        "Write a long story about this video.",
    ],
}


class Reference:
    """A checkpoint as transformers runs it, in f32."""

    def __init__(self, folder: Path | str, own_template: bool = False) -> None:
        self.config = checkpoints.read_config(folder)
        self.sees, self.hears = hasattr(self.config, "vision_config"), hasattr(self.config, "audio_config")
        self.processor = (transformers.AutoProcessor if self.sees else transformers.AutoTokenizer).from_pretrained(
            folder
        )
        self.tokenizer = getattr(self.processor, "tokenizer", self.processor)
        # SmolVLM's processor replaces the template for videos, unless it is given one.
        self.template = self.processor.chat_template if own_template else None
        for name in ("image_token_id", "video_token_id"):  # the recipes mix configurations and tokenizers
            if hasattr(self.config, name):
                setattr(self.config, name, self.tokenizer.convert_tokens_to_ids(getattr(self.processor, name[:-3])))
        for name in ("audio", "audio_start", "vision_start") if self.hears else ():
            token = getattr(self.processor, f"{name}_token".replace("start", "bos"))
            setattr(self.config, f"{name}_token_id", self.tokenizer.convert_tokens_to_ids(token))
        self.model, loading = checkpoints.model_class(self.config).from_pretrained(
            folder, config=self.config, dtype=torch.float32, output_loading_info=True
        )
        assert not any(loading.values()), loading

    def frame_size(self, clip: dict[str, Any], options: dict[str, Any]) -> list[int]:
        """The width and height that the processor brings a clip's frames to."""
        if not self.config.model_type.startswith("qwen"):
            side = self.config.vision_config.image_size
            return [side, side] if isinstance(side, int) else list(side)
        frames = np.zeros((max(clip["frames"], 2), *clip["source"][::-1], 3), np.uint8)  # Qwen3 refuses just one
        if options.get("framesAs") == "images":
            grid = self.processor.image_processor(frames[0])["image_grid_thw"]
        elif self.hears and "maxPixels" not in options:  # the whole processor has a budget of its own
            grid = self.processor(text=self.processor.video_token, videos=[frames])["video_grid_thw"]
        else:
            size = dict(self.processor.video_processor.size)
            if "maxPixels" in options:
                shared_by = 1 if self.config.model_type.startswith("qwen2") else len(frames) + len(frames) % 2
                size["longest_edge"] = options["maxPixels"] * shared_by
            grid = self.processor.video_processor([frames], size=size, do_sample_frames=False)["video_grid_thw"]
        return [int(grid[0][axis]) * self.config.vision_config.patch_size for axis in (2, 1)]

    def inputs(self, case: dict[str, Any], sizes: dict[str, list[int]]) -> Any:
        """The model's inputs. Frames are made at their final size, so that no resampling filter matters."""
        options = case.get("options", {})
        content: list[dict[str, str]] = []
        images, videos, metadata, sounds = [], [], [], []
        rate, woven = None, False
        for part in case["parts"]:
            if "text" in part:
                content.append({"type": "text", "text": part["text"]})
            elif "image" in part:
                content.append({"type": "image"})
                images.append(picture("still", *part["image"]))
            elif "clip" in part:
                clip = RECIPES["clips"][part["clip"]]
                count, length = clip["frames"], clip["milliseconds"]
                sizes[case["id"]] = self.frame_size(clip, options)
                frames = [picture(f"{part['clip']} {i}", *sizes[case["id"]]) for i in range(count)]
                times = [(2 * i + ("fromZero" not in clip)) * length // (2 * count) for i in range(count)]
                rate = 1000 * count / length
                if options.get("framesAs") == "images":
                    images += frames
                    for time in times:
                        content += [{"type": "text", "text": f"Timestamp: {time / 1000:g} seconds."}, {"type": "image"}]
                elif "labelled" in part:  # each pair is a video of its own
                    for i in range(0, count, 2):
                        label = f"Timestamp: {(times[i] + times[i + 1]) / 2000:g} seconds."
                        content += [{"type": "text", "text": label}, {"type": "video"}]
                        videos.append(np.stack(frames[i : i + 2]))
                else:
                    woven = "sound" in part
                    content.append({"type": "video"})
                    videos.append(np.stack(frames))
                    metadata.append(VideoMetadata(length, fps=1000, duration=length / 1000, frames_indices=times))
            if "sound" in part:
                sounds.append(sound(part["sound"]))
                content += [] if woven else [{"type": "audio"}]
        switch = {"enable_thinking": options["thinking"] == "on"} if "thinking" in options else {}
        message = {"role": "user", "content": content if self.sees else content[0]["text"]}
        text = self.processor.apply_chat_template(
            [message], chat_template=self.template, add_generation_prompt=True, tokenize=False, **switch
        )
        if not self.sees:
            return self.tokenizer(text, add_special_tokens=False, return_tensors="pt")
        whole = {"smolvlm": {"do_image_splitting": False}, "internvl": {"crop_to_patches": False}}
        as_images = {"do_resize": False} | whole.get(self.config.model_type, {})
        as_video = {"do_resize": False, "do_sample_frames": False, "video_metadata": metadata or None}
        hearing = {"audio": sounds or None, "load_audio_from_video": woven, "audio_from_video_indices": [0] * woven}
        inputs = self.processor(
            text=[text], images=images or None, videos=videos or None, add_special_tokens=False, return_tensors="pt",
            images_kwargs=as_images if options.get("framesAs") == "images" else {},
            videos_kwargs=as_video | ({"fps": rate} if self.hears else {}), **(hearing if self.hears else {}),
        )  # fmt: skip
        if woven:
            inputs["use_audio_in_video"] = True
        if self.config.model_type == "smolvlm" and images and videos:  # its processor keeps only the video's pixels
            pixels = [
                self.processor.image_processor(images, return_tensors="pt")["pixel_values"],
                inputs["pixel_values"],
            ]
            inputs["pixel_values"] = torch.cat(pixels if "image" in case["parts"][0] else pixels[::-1], dim=1)
            del inputs["pixel_attention_mask"]
        return inputs

    def answer(self, case: dict[str, Any], sizes: dict[str, list[int]]) -> dict[str, Any]:
        inputs = self.inputs(case, sizes)
        ids = inputs["input_ids"][0]
        positions = torch.arange(len(ids)).expand(3, -1)
        if self.hears:  # as generate does
            positions = self.model._prepare_position_ids_for_generation(ids[None], dict(inputs))[1:, 0]
        elif hasattr(self.model.base_model, "get_rope_index"):
            positions = self.model.base_model.get_rope_index(**inputs)[0][:, 0]
        out = self.model.generate(
            **inputs, max_new_tokens=case["tokens"], do_sample=False, output_logits=True, return_dict_in_generate=True
        )
        chosen = out.sequences[0, len(ids) :].tolist()
        steps = zip(chosen, out.logits, strict=True)
        # Logits have a deviation of about 1. Our resampling filters are within a level of the reference's.
        filtered = any(
            "image" in part and (part["image"][0] % 224 or not self.config.model_type.startswith("qwen"))
            for part in case["parts"]
        )
        # Positions with fractions are compared in hundredths.
        positions = (positions * 100).round() if (positions % 1).any() else positions
        return {
            "id": case["id"], "length": len(ids), "ids": digest(ids), "positions": digest(positions.T),
            "tolerance": 2e-2 if filtered else 2e-4, "text": self.tokenizer.decode(chosen, skip_special_tokens=True),
            "logits": [summary(token, step[0].double().numpy()) for token, step in steps],
        }  # fmt: skip


def digest(numbers: Any) -> str:
    return hashlib.sha256(numbers.numpy().astype("<i4").tobytes()).hexdigest()[:16]


def summary(token: int, logits: Any) -> list[float]:
    """The chosen token, the largest logit, two fixed logits, and a sum of them all under random signs."""
    mixed = logits @ (noise("signs", len(logits)) % 2 * 2.0 - 1) / np.sqrt(len(logits))
    return [token, *(round(float(x), 5) for x in (logits.max(), logits[0], logits[-1], mixed))]


def write_json(path: Path, fields: dict[str, Any]) -> None:
    """Write a line for each field, and for each item of a list."""

    def text(value: Any) -> str:
        if isinstance(value, list):
            return "[\n" + ",\n".join(map(text_of, value)) + "\n]"
        return text_of(value)

    def text_of(value: Any) -> str:
        return json.dumps(value, separators=(",", ":"))

    path.write_text("{\n" + ",\n".join(f'"{key}": {text(value)}' for key, value in fields.items() if value) + "\n}\n")


def recipe_of(name: str) -> dict[str, Any]:
    return next(recipe for recipe in RECIPES["checkpoints"] if recipe["name"] == name)


def build(folder: Path, recipe: dict[str, Any]) -> tuple[Reference | None, dict[str, Any]]:
    """Write and load a checkpoint, unless it has full size. Also return what Go needs to write the same."""
    folder.mkdir()
    files, stem = {}, "adapter_model" if "adapts" in recipe else "model"
    if original := recipe.get("resaves", recipe.get("adapts")):
        base, _ = build(folder / "base", recipe_of(original))
        assert base
        save_again(folder, base, recipe)
        shapes, config = checkpoints.stored_shapes(folder / f"{stem}.safetensors"), base.config
        for path in sorted([*folder.glob("*config.json"), *folder.glob("*.jinja")]):
            files[path.name] = json.loads(path.read_text()) if path.suffix == ".json" else path.read_text()
    else:
        checkpoints.assemble(folder, recipe)
        config = checkpoints.read_config(folder)
        shapes = checkpoints.published_shapes(config, recipe)
    recorded = {"files": files, "weights": checkpoints.compact(shapes, config.model_type)}
    if not original and "layers" not in recipe or "fullSize" in recipe:
        return None, recorded
    checkpoints.write_weights(folder / f"{stem}.safetensors", shapes, config.model_type)
    reference = Reference(folder / "base" if "adapts" in recipe else folder, own_template="sources" not in recipe)
    if "adapts" in recipe:
        peft.PeftModel.from_pretrained(reference.model, folder)  # changes the model in place, and merges nothing
    return reference, recorded


def save_again(folder: Path, base: Reference, recipe: dict[str, Any]) -> None:
    """Save a checkpoint as a training run would."""
    model = base.model
    if "adapts" in recipe:
        model.name_or_path = "base"
        model = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=2, target_modules="all-linear"))
        model.peft_config["default"].target_modules = sorted(model.peft_config["default"].target_modules)
    else:
        base.processor.save_pretrained(folder)
    if recipe.get("experts") == "separate":  # as transformers saves a model that it did not load
        model = checkpoints.model_class(base.config).from_config(base.config)
    model.save_pretrained(folder)


def record(folder: Path, recipe: dict[str, Any]) -> None:
    reference, recorded = build(folder, recipe)
    if reference:
        answers, recorded["frames"] = [], {}
        for case in RECIPES["cases"]:
            needs_sight = any("text" not in part for part in case["parts"])
            wanted = case["id"] == "odd" if "adapts" in recipe else case.get("flag") in [None, *recipe.get("flags", [])]
            needs_hearing = any("sound" in part for part in case["parts"])
            if wanted and (reference.sees or not needs_sight) and (reference.hears or not needs_hearing):
                answers.append(reference.answer(case, recorded["frames"]))
        recorded["cases"] = [answer["id"] for answer in answers]
        write_json(EXPECTED / f"{recipe['name']}.json", {"answers": answers})
    write_json(RECORDED / f"{recipe['name']}.json", recorded)


def record_real(name: str) -> None:
    reference, answers = Reference(f"HuggingFaceTB/{name}"), []
    for question in REAL_QUESTIONS[name]:
        parts = [{"clip": "three"}] * reference.sees + [{"text": question}]
        answer = reference.answer({"id": question, "tokens": 32, "parts": parts}, {})
        assert len(answer["logits"]) == 32, answer["text"]
        answers.append(answer | {"tolerance": 5e-3})  # real logits reach 40
    write_json(EXPECTED / f"{name}.json", {"answers": answers})


def main() -> None:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    checkpoints.write_byte_tokenizer()
    for recipe in RECIPES["checkpoints"]:
        if recipe["name"] in sys.argv[1:] or not sys.argv[1:]:
            print(recipe["name"], flush=True)
            with tempfile.TemporaryDirectory() as folder:
                record(Path(folder) / "checkpoint", recipe)
    for name in REAL_QUESTIONS:
        if name in sys.argv[1:] or not sys.argv[1:]:
            record_real(name)


if __name__ == "__main__":
    main()
