import pandas as pd
import pytest

import unshortcut
from support import add_style_columns, answer_with_rewrite, build_completion, create_planted_posts
from unshortcut import InputError, ModelError
from unshortcut.api import augment

READY = {"ready": {"tone": ["formal", "informal"]}, "attacks": "none", "progress": False}


@pytest.fixture
def small_posts(posts):
    return posts.groupby("label").head(12).reset_index(drop=True)[["text", "label"]]


@pytest.fixture
def options(server_without_faithfulness_check, tmp_path):
    return server_without_faithfulness_check.options | {"attacks": "none", "cache": tmp_path}


def test_variants_copy_their_source_row_apart_from_the_text(small_posts, monkeypatch):
    monkeypatch.setattr(augment, "ROWS_PER_CHUNK", 7)
    frame = add_style_columns(small_posts).assign(event=[row // 2 for row in range(24)])
    frame.loc[3, "label"] = None
    table = unshortcut.augment(frame, group="event", **READY)
    originals = table[table.variant == "original"].reset_index(drop=True)
    pd.testing.assert_frame_equal(originals[frame.columns], frame, check_dtype=False)
    assert originals.source_row.tolist() == list(range(1, 25))
    assert table.variant[table.source_row == 4].tolist() == ["original"]
    assert table.groupby("source_row")[["label", "event", "fold"]].nunique().max().max() == 1
    assert table.groupby("event").fold.nunique().max() == 1
    formal = table[table.variant == "formal"]
    assert formal.text.tolist() == formal.formal.tolist()
    assert len(formal) == 23


@pytest.mark.parametrize("split_options", [{"split": "split"}, {}])
def test_validation_and_test_rows_get_no_variant(small_posts, split_options):
    frame = add_style_columns(small_posts).assign(split=["train", "train", "dev", "test"] * 6)
    table = unshortcut.augment(frame, **split_options, **READY | {"attacks": "cues,surface"})
    assert set(table.split[table.variant != "original"]) == {"train"}
    assert table.variant.nunique() > 3


def test_an_existing_fold_is_kept(small_posts):
    table = unshortcut.augment(add_style_columns(small_posts).assign(fold=range(24)), **READY)
    assert table.fold.tolist() == (table.source_row - 1).tolist()


def test_a_style_is_equally_frequent_in_both_classes_despite_refusals(server, options, small_posts):
    refused_texts = small_posts.text[small_posts.label == "fake"][:5].tolist()

    def refuse_some_fakes(request):
        if any(text in request["messages"][-1]["content"] for text in refused_texts):
            return build_completion("I cannot help with that.")
        return answer_with_rewrite(request)

    server.script = refuse_some_fakes
    table = unshortcut.augment(small_posts, **options)
    counts = pd.crosstab(table.variant, table.label)
    assert counts.to_dict("index") == {
        "original": {"fake": 12, "real": 12},
        "sensational": {"fake": 7, "real": 7},
        "wire": {"fake": 7, "real": 7},
    }


def test_a_dry_run_prices_the_calls_and_a_rerun_repeats_none(server, options, small_posts, tmp_path):
    options |= {"style": "formal,informal", "sample": 10}
    estimate = unshortcut.augment(small_posts, dry_run=True, **options)
    assert not server.requests
    for _ in range(2):
        path = unshortcut.augment(small_posts, tmp_path / "out.parquet", **options)
        assert len(server.requests) == estimate.calls == 20
    assert len(pd.read_parquet(path)) == 44


def test_lead_restyles_the_opening_and_keeps_the_remainder(options, small_posts):
    frame = small_posts.assign(title="An update.")
    table = unshortcut.augment(frame, text=["title", "text"], style="informal", lead=3, **options)
    variants = table[table.variant == "informal"]
    assert variants.text.tolist() == ("yo dude, An update. lol\n" + frame.text).tolist()
    assert set(variants.title) == {""}


def test_a_planted_cue_no_longer_predicts_the_label():
    frame = add_style_columns(create_planted_posts())
    table = unshortcut.augment(frame, **READY | {"attacks": "cues"})
    has_cue = table.text.str.contains("(Newswire)", regex=False)
    assert has_cue[table.variant == "original"].groupby(table.label).mean().diff().abs().max() > 0.5
    assert has_cue.groupby(table.label).mean().tolist() == pytest.approx([0.5, 0.5], abs=0.03)


def test_a_total_failure_is_a_model_error(server, options, small_posts):
    server.script = lambda _: build_completion("I cannot help with that.")
    with pytest.raises(ModelError, match="Every rewrite failed"):
        unshortcut.augment(small_posts, **options)


@pytest.mark.parametrize(
    ("invalid_options", "cause"),
    [
        ({"attacks": "tone"}, "--style"),
        ({"style": "formal", "llm": "none"}, "needs an LLM"),
        ({"ready": "tone=absent"}, "no such column"),
    ],
)
def test_invalid_options_are_rejected(small_posts, invalid_options, cause):
    with pytest.raises(InputError, match=cause):
        unshortcut.augment(small_posts, **invalid_options)


def test_sources_must_share_their_text_column(small_posts):
    with pytest.raises(InputError, match="Rename them to text"):
        unshortcut.augment([small_posts[:12], small_posts[12:].rename(columns={"text": "claim"})], llm="none")
