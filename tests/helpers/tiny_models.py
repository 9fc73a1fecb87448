"""Randomly initialised models of a few kilobytes, for tests that must not download."""

import pandas as pd

from support import DEMO


def save_tiny_bert(directory, model_class_name="BertModel", seed=0, **config_overrides):
    """Save a one-layer BERT whose vocabulary is the demo's words, and return `directory`."""
    import torch
    import transformers

    words = sorted(set(pd.read_csv(DEMO).text.str.lower().str.findall(r"\w+|[^\w\s]").explode()))
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {token: index for index, token in enumerate(tokens)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=512).save_pretrained(directory)
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.BertConfig(vocab_size=len(tokens), **sizes | config_overrides)
    with torch.random.fork_rng():
        torch.manual_seed(seed)
        getattr(transformers, model_class_name)(config).save_pretrained(directory)
    return directory
