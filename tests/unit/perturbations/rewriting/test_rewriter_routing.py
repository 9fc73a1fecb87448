import pytest

from unshortcut.core.config import ExperimentConfig
from unshortcut.core.errors import InputError
from unshortcut.models.llm import Llm
from unshortcut.perturbations.rewriting import faithfulness
from unshortcut.perturbations.rewriting.rewriter import Rewriter, RewriterSettings, create_rewriter
from unshortcut.perturbations.rewriting.styles import Styles


class StubLlm:
    """Puts "Well, " before a text, but refuses a secret, truncates a storm and copies a wall."""

    name = "stub"

    def create_step(self, prompt):
        return prompt


class StubRunner:
    computed_count = 0

    def run(self, prompt, texts):
        self.prompt = prompt
        return [self.build_completion(text) for text in texts]

    def build_completion(self, text):
        finish = "stop"
        if "secret" in text:
            finish = "refused"
        if "storm" in text:
            finish = "length"
        if "wall" in text:
            return {"text": text, "finish": finish, "odds": None}
        return {"text": f"Well, {text}", "finish": finish, "odds": None}


@pytest.fixture
def applied_checks(monkeypatch):
    """Replaces each faithfulness check by one that accepts everything and records its name."""
    names = []
    for name in ("check_faithfulness", "check_lenient_faithfulness", "check_multilingual_faithfulness"):

        def accept_all(pairs, *_, name=name, **__):
            names.append(name)
            return [True] * len(pairs)

        monkeypatch.setattr(faithfulness, name, accept_all)
    return names


def create_stub_rewriter():
    return create_rewriter(StubLlm(), Styles.load(), StubRunner(), ExperimentConfig(llm="stub"))


def test_only_unreplaced_builtin_styles_go_to_the_distilled_rewriter(tmp_path):
    path = tmp_path / "prompts.toml"
    path.write_text('[styles.pirate]\ninstruction = "Arr."\n[styles.formal]\ninstruction = "Be stiff."')
    rewriter = create_rewriter(Llm("general"), Styles.load(path), None, ExperimentConfig())
    assert [rewriter.is_distilled(style) for style in ("wire", "pirate", "formal")] == [True, False, False]


@pytest.mark.parametrize("options", [{"llm": "general"}, {"preset": "paper"}])
def test_a_named_llm_writes_every_style(options):
    rewriter = create_rewriter(Llm("general"), Styles.load(), None, ExperimentConfig(**options))
    assert rewriter.get_model_name("formal") == "general"


def test_the_distilled_rewriter_does_not_rewrite_other_languages():
    rewriter = create_rewriter(Llm("general"), Styles.load(), None, ExperimentConfig())
    text = "La presa está abierta al público desde ayer."
    assert rewriter.rewrite([text], "sensational")[0].status == "unchanged"
    with pytest.raises(InputError, match="--llm"):
        rewriter.rewrite([text] * 30, "sensational")


def test_a_saved_model_detects_the_language_of_each_text(applied_checks):
    rewriter = Rewriter(StubLlm(), Styles.load(), StubRunner(), RewriterSettings(strict_check=True))
    texts = ["The dam is open to the public."] * 5 + ["La presa está abierta al público desde ayer."]
    assert [rewrite.text for rewrite in rewriter.rewrite(texts, "neutral")] == [
        f"Well, {text}" for text in texts
    ]
    assert applied_checks == ["check_faithfulness", "check_multilingual_faithfulness"]


def test_a_saved_model_without_settings_keeps_its_llm_and_check(applied_checks):
    rewriter = Rewriter(StubLlm(), Styles.load(), StubRunner())
    assert rewriter.rewrite(["The dam is open."], "neutral")[0].text == "Well, The dam is open."
    assert applied_checks == ["check_lenient_faithfulness"]


@pytest.mark.parametrize(
    ("text", "expected_check"),
    [
        ("The dam is open to the public.", "check_faithfulness"),
        ("La presa está abierta al público desde ayer.", "check_multilingual_faithfulness"),
    ],
)
def test_the_language_selects_the_prompt_and_the_check(applied_checks, text, expected_check):
    rewriter = create_stub_rewriter()
    rewriter.rewrite([text], "formal")
    assert applied_checks == [expected_check]
    assert (rewriter.runner.prompt == rewriter.styles.prompts["formal"]) == (
        expected_check == "check_faithfulness"
    )


@pytest.mark.parametrize(
    ("subjects", "expected_status"),
    [
        ("dam storm road", "kept"),
        ("dam storm storm", "cut off"),
        ("dam secret road", "refused"),
        ("dam wall wall", "unchanged"),
    ],
)
def test_a_long_text_is_kept_when_most_of_it_is_restyled(applied_checks, subjects, expected_status):
    text = "\n".join(f"The {subject} is here." for subject in subjects.split())
    (rewrite,) = create_stub_rewriter().rewrite_in_chunks([text], "formal", words=4)
    assert rewrite.status == expected_status
    assert rewrite.text.replace("Well, ", "") == text
