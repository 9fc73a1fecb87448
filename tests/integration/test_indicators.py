import pytest
import transformers

from unshortcut.core.presets import load_preset
from unshortcut.cues.indicators import Indicators
from unshortcut.execution.cache import Cache
from unshortcut.execution.runner import CachingRunner

PRESET = load_preset("default")


@pytest.mark.parametrize(
    ("indicator", "architecture", "class_count", "predicted_class", "expected_level", "expected_side"),
    [
        ("sentiment", "DistilBert", 5, 1, "negative", 0),
        ("sentiment", "Bert", 5, 2, "neutral", -1),
        ("style", "Bert", 2, 1, "LABEL_1", 1),
        ("topic", "Roberta", 8, 3, "LABEL_3", 0),
    ],
)
def test_any_classifier_can_be_an_indicator(
    tmp_path,
    tiny_encoder,
    indicator,
    architecture,
    class_count,
    predicted_class,
    expected_level,
    expected_side,
):
    tokenizer = transformers.AutoTokenizer.from_pretrained(tiny_encoder)
    config = getattr(transformers, f"{architecture}Config")(
        num_labels=class_count,
        vocab_size=len(tokenizer),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
    )
    model = transformers.AutoModelForSequenceClassification.from_config(config)
    getattr(model.classifier, "out_proj", model.classifier).bias.data[predicted_class] = 9
    model.save_pretrained(tmp_path)
    tokenizer.save_pretrained(tmp_path)
    indicators = Indicators({indicator: str(tmp_path)}, {indicator: 32}, CachingRunner())
    cue = indicators.measure_cue(indicator, ["A text."])
    assert cue.levels[cue.codes[0]] == expected_level
    assert cue.sides[cue.codes[0]] == expected_side


@pytest.fixture(scope="module")
def default_indicators():
    return Indicators(PRESET.indicators, PRESET.indicator_tokens, CachingRunner(Cache()))


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("sentiment", "A lovely, joyful day.", "positive"),
        ("sentiment", "A dreadful, boring mess.", "negative"),
        ("style", "What a pathetic bunch of fools they are!", "subjective"),
        ("style", "The ministry published the figures on Monday.", "neutral"),
        ("topic", "The goalkeeper saved a penalty.", "sports"),
        ("topic", "Two men were jailed for burglary.", "crime"),
    ],
)
def test_the_default_indicators_classify_clear_cases(default_indicators, name, text, expected):
    cue = default_indicators.measure_cue(name, [text])
    assert cue.levels[cue.codes[0]] == expected


def test_shuffled_words_have_higher_perplexity(default_indicators):
    texts = ["Thank you very much for your help.", "Help your much for you very thank."]
    assert default_indicators.measure_cue("perplexity", texts).codes.tolist() == [0, 1]
