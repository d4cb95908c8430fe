"""Has transformers answer the prompts that a run recorded, with answers as long as that run's.

As a script, it is the rival of `ask`:   replay.py MODEL_DIR PRECISION VIDEO FRAMES QUESTION
"""

import itertools
import json
import sys
import warnings
from functools import lru_cache, partial
from typing import Any

from measure import CORES, ROOT, Timing, timed

sys.path += [str(ROOT / "tools/gpucheck"), str(ROOT / "tools/reference")]
TEXT_BATCH = 128


def pack_weights(model: Any) -> None:
    """Runs linear layers by oneDNN on packed weights, as torch.compile would. On AMD's processors, PyTorch's usual f32
    product has under half that speed."""
    import torch

    onednn = torch.ops.mkldnn
    if model.device.type != "cpu" or model.dtype == torch.bfloat16 and not onednn._is_mkldnn_bf16_supported():
        return
    for layer in model.modules():
        if type(layer) is torch.nn.Linear:
            packed = onednn._reorder_linear_weight(layer.weight.detach(), None)
            layer.forward = lambda x, w=packed, b=layer.bias: onednn._linear_pointwise(x, w, b, "none", [], "")


@lru_cache(maxsize=2)
def load(name: str, precision: str) -> tuple[Any, Any]:
    import checkpoints
    import rival
    import torch
    import transformers

    warnings.simplefilter("ignore", FutureWarning)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(CORES)
    config = checkpoints.read_config(name)
    sees = hasattr(config, "vision_config")
    processor = (transformers.AutoProcessor if sees else transformers.AutoTokenizer).from_pretrained(name)
    tokens = {name: name for name in ("image", "video") if hasattr(config, f"{name}_token_id")}
    tokens |= {"vision_start": "vision_bos"} if hasattr(config, "audio_config") else {}
    for setting, token in tokens.items():  # made-up checkpoints have tokenizers of their own
        number = processor.tokenizer.convert_tokens_to_ids(getattr(processor, f"{token}_token"))
        setattr(config, f"{setting}_token_id", number)
    dtype = {"f32": torch.float32, "bf16": torch.bfloat16}[precision]
    model = checkpoints.model_class(config).from_pretrained(name, config=config, dtype=dtype, device_map=rival.DEVICE)
    pack_weights(model)
    return model, processor


@lru_cache(maxsize=16)
def frames_of(video: str, times: tuple[float, ...], width: int, height: int) -> Any:
    from sampling import torchcodec_frames
    from torchvision.transforms.v2 import InterpolationMode, functional

    frames = torchcodec_frames(video, [time + 0.001 for time in times], CORES).permute(0, 3, 1, 2)
    return functional.resize(frames, [height, width], InterpolationMode.BICUBIC)


def decode(records: list[Any]) -> Timing:
    """Times the decoding and resizing of each video's frames, once."""
    clips = {r["video"]: (tuple(r["clip"]["times"]), *r["clip"]["size"]) for r in records if "clip" in r}
    work = [partial(frames_of.__wrapped__, video, *clip) for video, clip in clips.items()]
    for warm_up in work[:1]:
        warm_up()
    return timed(lambda: len([frames() for frames in work]))


def prompt_of(model: Any, processor: Any, record: Any) -> Any:
    import rival

    text = "".join(part.get("text", "") for part in record["prompt"])
    if not (clip := record.get("clip")):
        turn = [{"role": "user", "content": text}]
        return processor.apply_chat_template(turn, add_generation_prompt=True, return_tensors="pt").to(model.device)
    frames = frames_of(record["video"], tuple(clip["times"]), *clip["size"])
    timing = {"fps": 1000, "duration": clip["duration"], "total_num_frames": round(1000 * clip["duration"])}
    timing["frames_indices"] = [round(1000 * time) for time in clip["times"]]
    rate = {"fps": len(frames) / clip["duration"]} if hasattr(model.config, "audio_config") else {}  # Omni's clock
    return rival.prepare(processor, frames, text, timing, do_resize=False, **rate).to(model.dtype)


def answer(name: str, precision: str, batched: bool, records: list[Any]) -> Timing:
    """Times the model alone. The result has each prompt's length, each answer's, and its text."""
    import rival

    model, processor = load(name, precision)
    way = rival.shared_and_batched if batched else rival.one_at_a_time
    by_video = itertools.groupby(records, lambda record: record["video"])
    groups = [list(g) for _, g in by_video] if "clip" in records[0] else itertools.batched(records, TEXT_BATCH)
    work = [([prompt_of(model, processor, r) for r in g], [r["output_tokens"] for r in g]) for g in groups]
    if not hasattr(model, "is_warm"):
        rival.one_at_a_time(model, work[0][0][:1], [2])
        model.is_warm = True
    timing = timed(lambda: [tokens for prompts, lengths in work for tokens in way(model, prompts, lengths)])
    prompts = [prompt for prompts, _ in work for prompt in prompts]
    timing.result = [
        (prompt["input_ids"].shape[1], len(tokens), processor.decode(tokens, skip_special_tokens=True))
        for prompt, tokens in zip(prompts, timing.result, strict=True)
    ]
    return timing


def main() -> None:
    import rival
    from torchcodec.decoders import VideoDecoder

    name, precision, video, count, question = sys.argv[1:]
    model, processor = load(name, precision)
    duration = VideoDecoder(video, seek_mode="approximate").metadata.duration_seconds
    times = [(i + 0.5) * duration / int(count) for i in range(int(count))]
    clip = {"duration": duration, "times": times, "size": [model.config.vision_config.image_size] * 2}
    prompt = prompt_of(model, processor, {"video": video, "clip": clip, "prompt": [{"text": question}]})
    response = processor.decode(rival.one_at_a_time(model, [prompt], [1])[0])
    print(json.dumps({"response": response, "prompt_tokens": prompt["input_ids"].shape[1]}), flush=True)


if __name__ == "__main__":
    main()
