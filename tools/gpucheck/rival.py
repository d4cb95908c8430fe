"""Usage: rival.py MODEL_DIR QUESTIONS FRAMES ANSWER_TOKENS

Times transformers on one video's questions at 224x224, warm, in bf16. It is handed frames that are already decoded
and preprocessed, so only the model's work counts against it.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
import transformers

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
# cuDNN plans anew for each length of the cache, which is far slower than FlashAttention for one pass over them.
torch.backends.cuda.enable_cudnn_sdp(False)


def prepare(processor: Any, frames: torch.Tensor, question: str, metadata: Any, **options: Any) -> Any:
    turn = [{"role": "user", "content": [{"type": "video"}, {"type": "text", "text": question}]}]
    text = processor.apply_chat_template(turn, add_generation_prompt=True, tokenize=False)
    inputs = processor(
        text=[text], videos=[frames], video_metadata=[metadata], do_sample_frames=False, return_tensors="pt", **options
    )
    return inputs.to(DEVICE)


@torch.inference_mode()
def one_at_a_time(model: Any, prompts: list[Any], lengths: list[int]) -> list[list[int]]:
    """Returns each answer's tokens. Its length is given, and no end token cuts it short."""
    answers = []
    for inputs, length in zip(prompts, lengths, strict=True):
        ids = model.generate(**inputs, do_sample=False, use_cache=True, eos_token_id=None, max_new_tokens=length)
        answers.append(ids[0, inputs["input_ids"].shape[1] :].tolist())
    return answers


@torch.inference_mode()
def shared_and_batched(model: Any, prompts: list[Any], lengths: list[int]) -> list[list[int]]:
    """Prefills the video once, then runs its questions, which are equally long, as one batch that shrinks."""
    ids = torch.cat([inputs["input_ids"] for inputs in prompts])
    shared = min([ids.shape[1] - 1, *(ids != ids[0]).any(0).nonzero()[:, 0].tolist()])
    prefix = {k: v[:, :shared] if v.shape == ids[:1].shape else v for k, v in prompts[0].items()}
    cache = transformers.DynamicCache(config=model.config)
    forward = partial(model, past_key_values=cache, use_cache=True, logits_to_keep=1)
    forward(**prefix)
    cache.reorder_cache(ids.new_zeros(len(ids)))
    deltas = getattr(model.model, "rope_deltas", None)  # Qwen's positions have three axes
    position, step = shared + (0 if deltas is None else deltas[0].item()), ids[:, shared:]
    rows, answers = torch.arange(len(ids), device=DEVICE), ids.new_zeros(len(ids), max(lengths))
    for i in range(max(lengths)):
        if i in lengths:
            going = torch.tensor([lengths[row] > i for row in rows.tolist()], device=DEVICE).nonzero()[:, 0]
            cache.reorder_cache(going)
            rows, step = rows[going], step[going]
        positions = (position + torch.arange(step.shape[1], device=DEVICE)).expand(3, len(step), -1)
        position += step.shape[1]
        logits = forward(input_ids=step, position_ids=positions[0] if deltas is None else positions).logits
        step = logits[:, -1:].argmax(-1)  # the Omni models ignore logits_to_keep
        answers[rows, i] = step[:, 0]
    return [answer[:length] for answer, length in zip(answers.tolist(), lengths, strict=True)]


def timed(work: Callable[[], object]) -> float:
    began = time.perf_counter()
    work()
    return time.perf_counter() - began


def main() -> None:
    folder, questions, frame_count, tokens = sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]), int(sys.argv[4])
    model = transformers.AutoModelForImageTextToText.from_pretrained(folder, dtype=torch.bfloat16, device_map=DEVICE)
    processor = transformers.AutoProcessor.from_pretrained(folder)
    frames = torch.randint(0, 256, (frame_count, 3, 224, 224), dtype=torch.uint8)
    metadata = {"total_num_frames": 7500, "fps": 25, "frames_indices": [117 * i for i in range(frame_count)]}
    rows = map(json.loads, questions.read_text().splitlines())
    prompts = [prepare(processor, frames, row["question"], metadata) for row in rows]
    lengths = [tokens] * len(prompts)
    one_at_a_time(model, prompts[:1], [3])
    shared_and_batched(model, prompts, [3] * len(prompts))
    result = {
        "version": transformers.__version__,
        "questions": len(prompts),
        "prompt_tokens": prompts[0]["input_ids"].shape[1],
        "one_at_a_time_seconds_a_question": round(timed(lambda: one_at_a_time(model, prompts[:1], [tokens])), 2),
        "shared_and_batched_seconds_a_video": round(timed(lambda: shared_and_batched(model, prompts, lengths)), 2),
    }
    print(json.dumps(result))


if __name__ == "__main__":
    main()
