"""Causal language models with random weights, for tests that must not download."""

from tokenizers import Tokenizer, decoders, models, pre_tokenizers

CHAT_TEMPLATE = (
    "{% for message in messages %}<|start|>{{ message.role }}\n{{ message.content }}<|end|>{% endfor %}"
    "<|start|>assistant\n"
)
LAYER_SIZES = {
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}


def create_byte_tokenizer(**settings):
    """Return a tokenizer with one token per byte, a chat template and no pad token."""
    import transformers

    alphabet = sorted(pre_tokenizers.ByteLevel.alphabet())
    tokenizer = Tokenizer(models.BPE({symbol: index for index, symbol in enumerate(alphabet)}, []))
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    defaults = {"bos_token": "<|start|>", "eos_token": "<|end|>", "chat_template": CHAT_TEMPLATE}
    return transformers.PreTrainedTokenizerFast(tokenizer_object=tokenizer, **defaults | settings)


def save_tiny_language_model(
    directory, architecture="Llama", chat_template=CHAT_TEMPLATE, **config_overrides
):
    """Save a two-layer model of `architecture` in `directory`, and return its Checkpoint."""
    import torch
    import transformers

    from unshortcut.models.checkpoint import Checkpoint

    tokenizer = create_byte_tokenizer(chat_template=chat_template)
    tokenizer.save_pretrained(directory)
    # Large weights make each output token depend on the whole context.
    settings = {
        "vocab_size": len(tokenizer),
        "eos_token_id": tokenizer.eos_token_id,
        "initializer_range": 0.3,
    }
    config = getattr(transformers, f"{architecture}Config")(**LAYER_SIZES | settings | config_overrides)
    with torch.random.fork_rng():
        torch.manual_seed(0)
        getattr(transformers, f"{architecture}ForCausalLM")(config).save_pretrained(directory)
    return Checkpoint(str(directory))


def generate_with_transformers(checkpoint, prompt, text, use_system_role=True):
    """Return the greedy completion of `text` from transformers' own `generate`."""
    import transformers

    tokenizer = transformers.AutoTokenizer.from_pretrained(checkpoint.name)
    model = transformers.AutoModelForCausalLM.from_pretrained(checkpoint.name, dtype="float32")
    messages = prompt.build_messages(text, use_system_role)
    inputs = tokenizer.apply_chat_template(messages, add_generation_prompt=True, return_tensors="pt")
    limit = prompt.get_token_limit(len(tokenizer.encode(text, add_special_tokens=False)))
    token_ids = model.generate(**inputs, do_sample=False, max_new_tokens=limit)
    return tokenizer.decode(token_ids[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)
