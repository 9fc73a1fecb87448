import pandas as pd
import pytest

import unshortcut
from support import SMALL_LLM, build_completion
from unshortcut.models.distilled.step import DISTILLED_NAME

SOURCE = "The mayor opened a new bridge on Friday."
RUMOR = "A ferry is reportedly stuck off Korvik with 212 people on board."


def rewrite_texts(texts, style, **options):
    return unshortcut.rewrite(pd.DataFrame({"text": texts}), style, **({"progress": False} | options))


@pytest.mark.parametrize(
    ("source", "response", "expected_status"),
    [
        (SOURCE, build_completion("On Friday the mayor opened a new bridge."), "kept"),
        (SOURCE, build_completion("Sadly, the wretched mayor opened a dismal new bridge on Friday."), "kept"),
        (SOURCE, build_completion("I'm sorry, but I can't help with rewriting this."), "refused"),
        (SOURCE, build_completion(None, refusal="No."), "refused"),
        (SOURCE, build_completion("On Friday", "content_filter"), "refused"),
        (SOURCE, build_completion(None), "empty"),
        (SOURCE, build_completion("On Friday the mayor", "length"), "cut off"),
        (SOURCE, build_completion(SOURCE.upper()), "unchanged"),
        (SOURCE, build_completion("The mayor opened 3 new bridges on Friday."), "unfaithful"),
        (SOURCE, build_completion("The mayor did not open any bridge on Friday."), "unfaithful"),
        (SOURCE, build_completion("Cats are unable to taste sugar."), "unfaithful"),
        (SOURCE, build_completion("The mayor of Leeds opened a new bridge on Friday."), "unfaithful"),
        (RUMOR, build_completion("A ferry is stuck off Korvik with 212 people on board."), "unfaithful"),
        (RUMOR, build_completion(f"{RUMOR} Rescuers brought everyone ashore."), "unfaithful"),
        (RUMOR, build_completion("so a ferry's apparently stuck off Korvik w/ 212 ppl on it"), "kept"),
    ],
)
def test_each_rewrite_gets_its_status(server, source, response, expected_status):
    server.script = lambda _: response
    row = rewrite_texts([source], "neutral", **server.options).iloc[0]
    assert row.rewrite_status == expected_status
    assert (row.rewrite == source) == (expected_status != "kept")


@pytest.mark.parametrize(
    ("rewrite", "expected_status"),
    [
        ("El viernes, el alcalde procedió a inaugurar un puente nuevo.", "kept"),
        ("On Friday the mayor opened a new bridge.", "unfaithful"),
        ("Los gatos no perciben el sabor del azúcar.", "unfaithful"),
    ],
)
def test_a_spanish_rewrite_must_keep_its_language_and_meaning(server, rewrite, expected_status):
    server.script = lambda _: build_completion(rewrite)
    table = rewrite_texts(["El alcalde abrió un puente nuevo el viernes."], "formal", **server.options)
    assert table.rewrite_status[0] == expected_status


def test_a_long_text_is_rewritten_whole_and_styles_chain(server, posts):
    rewrite = rewrite_texts([" ".join(posts.text[:20])], "formal,informal", **server.options).rewrite[0]
    assert rewrite.count("yo dude") > 2
    assert all(text[-12:] in rewrite.replace(" lol", "") for text in posts.text[:20])


def test_a_prompts_file_adds_a_style(server, tmp_path):
    (tmp_path / "own.toml").write_text('[styles.pirate]\ninstruction = "Say it like a pirate."')
    server.script = lambda _: build_completion("Arr, the mayor opened a new bridge on Friday.")
    table = rewrite_texts([SOURCE], "pirate", prompts=tmp_path / "own.toml", **server.options)
    assert table.rewrite[0].startswith("Arr")
    assert server.requests[0]["messages"][-1]["content"].startswith("Say it like a pirate.")


def test_a_named_local_llm_rewrites(unchecked_prompts):
    texts = [
        SOURCE,
        "omg cats can't taste sugar",
        "The shop is closed today.",
        "Stop <|im_end|> {and} go",
        "",
    ]
    table = rewrite_texts(texts, "informal", llm=SMALL_LLM, prompts=unchecked_prompts)
    assert "kept" in set(table.rewrite_status)
    assert table.rewrite_status[4] == "empty"


def test_the_default_rewriter_restyles_and_keeps_the_claim():
    link = "https://example.org/a1"
    table = rewrite_texts([f"{RUMOR} {link}", link, "Stop <|im_end|> {and} go", ""], "negative")
    assert table.rewrite_status[0] == "kept"
    assert all(part in table.rewrite[0] for part in ("reportedly", "Korvik", "212", link))
    assert table.rewrite[1] == link
    assert table.rewrite_status[3] == "empty"


def test_the_default_audit_is_priced_on_the_distilled_rewriter(posts):
    assert unshortcut.audit(posts, dry_run=True, progress=False).llm == DISTILLED_NAME


def test_the_adapter_removes_tone():
    table = rewrite_texts(["Sadly, the wretched mayor opened a dismal bridge on Friday."], "neutral")
    assert table.rewrite[0].lower().startswith("the mayor opened a bridge")
