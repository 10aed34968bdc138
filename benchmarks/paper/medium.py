"""Table 11. Speed depends on a model's shape and not on its training, so these cuts are not retrained."""

from functools import partial

import torch

from benchmarks.paper.language import generate
from benchmarks.paper.timing import in_batches, median_seconds
from hedgerow.compression.cutting import Cut
from hedgerow.compression.ranking import rank
from hedgerow.config import SPARSITY, BuildConfig
from hedgerow.export.running import in_onnx_runtime
from hedgerow.pipeline.preparing import prepare
from hedgerow.pretrained import load_pretrained
from hedgerow.progress import say
from hedgerow.runtime.tokens import first_windows

RANKING_TEXTS, PROMPT_TOKENS, ROUNDS, SENTENCES = 96, 8, 4, 8


def cuts(model, data, rates):
    """The greedy cut at each rate."""
    rankings = rank(model, data.tokenizer, data.train.texts[:RANKING_TEXTS], data.seed)
    for rate in rates:
        say(f"Cutting {rate}%.")
        cut = Cut(model, rankings, int(model.block_weights * (1 - rate / 100)), SPARSITY / 100)
        yield rate, cut.apply(cut.starts[1])


def measure(study, base="openai-community/gpt2-medium", rates="10,20,30,40,50,65", tokens=20):
    """Sentences of MR are classified one at a time, and continued by --tokens."""
    prepared = prepare(study.file("mr", "train"), BuildConfig(base, plain=True))
    dense, data = prepared.model, prepared.data
    models = {0: dense, **dict(cuts(dense, data, map(int, rates.split(","))))}
    stock, encode = load_pretrained(base, "ForCausalLM")[0], partial(first_windows, data.tokenizer)
    groups = [data.validation.texts[n::ROUNDS][:SENTENCES] for n in range(ROUNDS)]
    prompts = [ids[:PROMPT_TOKENS] for ids in encode([group[0] for group in groups])]

    @torch.inference_mode()
    def stock_states(texts):
        return stock.base_model(torch.tensor(encode(texts)), use_cache=False)

    def stock_text(prompt):
        return stock.generate(torch.tensor([prompt]), min_new_tokens=tokens, max_new_tokens=tokens)

    writers = {rate: partial(generate, model, count=tokens) for rate, model in models.items()}
    generating = median_seconds({"transformers": stock_text, **writers}, prompts)
    readers = {"transformers": stock_states} | {rate: in_onnx_runtime(m, data) for rate, m in models.items()}
    classifying = median_seconds({name: partial(in_batches, own, 1) for name, own in readers.items()}, groups)
    return {
        name: {
            "parameters": sum(tensor.numel() for tensor in models.get(name, dense).state_dict().values()),
            "classifying": classifying[name] / SENTENCES,
            "generating": generating[name],
        }
        for name in readers
    }
