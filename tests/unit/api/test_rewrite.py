import pandas as pd
import pytest

import unshortcut
from support import answer_with_rewrite, build_completion
from unshortcut import InputError, ModelError


@pytest.fixture
def options(server_without_faithfulness_check):
    return server_without_faithfulness_check.options


def test_a_long_text_is_rewritten_whole_and_styles_chain(options, posts, tmp_path):
    pd.DataFrame({"id": [7], "text": [" ".join(posts.text[:20])]}).to_csv(tmp_path / "in.csv", index=False)
    unshortcut.rewrite(tmp_path / "in.csv", "formal,informal", tmp_path / "out.jsonl", **options)
    row = pd.read_json(tmp_path / "out.jsonl", lines=True).iloc[0]
    assert list(row.index) == ["id", "text", "rewrite", "rewrite_status"]
    assert row.rewrite.count("yo dude") > 2
    assert all(text[-12:] in row.rewrite.replace(" lol", "") for text in posts.text[:20])


@pytest.mark.parametrize(
    ("input_name", "output_name", "cause"),
    [
        ("in.csv", "in.csv", "also the input"),
        ("out.jsonl", "new.csv", "already has"),
        ("out.jsonl", "in.csv", "not an earlier result"),
        ("in.csv", "out.pdf", "must end in"),
    ],
)
def test_no_input_or_column_is_overwritten(options, posts, tmp_path, input_name, output_name, cause):
    posts[:2].to_csv(tmp_path / "in.csv", index=False)
    unshortcut.rewrite(tmp_path / "in.csv", "formal", tmp_path / "out.jsonl", **options)
    with pytest.raises(InputError, match=cause):
        unshortcut.rewrite(tmp_path / input_name, "formal", tmp_path / output_name, **options)


def test_only_a_total_failure_is_a_model_error(server, options, posts, tmp_path):
    def refuse_all_but_third(request):
        if posts.text[2] in request["messages"][-1]["content"]:
            return answer_with_rewrite(request)
        return build_completion("I cannot help with that.")

    server.script = refuse_all_but_third
    with pytest.raises(ModelError, match=r"Every rewrite failed \(2 refused\)"):
        unshortcut.rewrite(posts[:2], "formal", tmp_path / "out.csv", cache=tmp_path, **options)
    assert not (tmp_path / "out.csv").exists()
    table = unshortcut.rewrite(posts[:3], "formal", cache=tmp_path, **options)
    assert table.rewrite_status.tolist() == ["refused", "refused", "kept"]


def test_a_dry_run_sends_nothing(server, options, posts):
    assert unshortcut.rewrite(posts[:3], "formal+neutral", dry_run=True, **options).calls == 6
    assert not server.requests
