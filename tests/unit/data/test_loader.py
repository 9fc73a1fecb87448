import pandas as pd
import pytest

import unshortcut
from helpers.small_tables import SMALL, create_claims, encode_csv, write_files
from unshortcut import InputError
from unshortcut.core.config import DatasetConfig
from unshortcut.data.loader import load_dataset_with_rows
from unshortcut.data.output import append_columns


@pytest.mark.parametrize(
    ("labels", "header", "options", "expected"),
    [
        ([1, 0, 1, 0], "label", {"fake": 0}, [0, 1, 0, 1]),
        ([0.0, 1.0, 0.0, 1.0], "is_fake", {}, [0, 1, 0, 1]),
        (["false", "true", "false", "true"], "isFake", {}, [0, 1, 0, 1]),
        (["true", "false", "true", "false"], "label", {}, [0, 1, 0, 1]),
        (["TRUE", "FALSE", "TRUE", "FALSE"], "Verdict", {}, [0, 1, 0, 1]),
        (["True", "Fake", "True", "Fake"], "outcome", {}, [0, 1, 0, 1]),
        (["False", "True", "False", "True"], "is_deceptive", {"fake": True}, [0, 1, 0, 1]),
        (["real", "fake", "satire", "fake"], "label", {"fake": "fake", "real": "real"}, [0, 1, 1]),
    ],
)
def test_unambiguous_labels_are_mapped(labels, header, options, expected):
    frame = SMALL[["text"]].assign(**{header: labels})
    assert unshortcut.inspect(frame, **options).labels.tolist() == expected


@pytest.mark.parametrize(
    ("labels", "header", "options", "cause"),
    [
        ([0, 1, 0, 1], "label", {}, "disagree"),
        ([True, False, True, False], "label", {}, "disagree"),
        (["True", "False", "True", "False"], "label", {}, "--fake false or --fake true"),
        (["True", "False", "True", "False"], "is_deceptive", {}, "disagree"),
        (["true", "false", "true", "false"], "flagged", {}, "disagree"),
        (["true", "false", "true", "false"], "rumor_label", {}, "disagree"),
        (["real", "fake", "satire", "fake"], "label", {}, "3 values: fake, real, satire"),
        (["real", "fake", "real", "fake"], "label", {"fake": "hoax"}, "No row is labelled"),
        (["fake"] * 4, "label", {}, "only one class"),
    ],
)
def test_ambiguous_labels_are_never_guessed(labels, header, options, cause):
    with pytest.raises(InputError, match=cause):
        unshortcut.inspect(SMALL[["text"]].assign(**{header: labels}), **options)


def test_the_label_column_is_found_by_the_requested_values():
    frame = SMALL[["text"]].assign(
        category=list("aabb"), ruling_code=["upheld", "refuted", "open", "refuted"]
    )
    assert unshortcut.inspect(frame, fake="refuted", real="upheld").labels.tolist() == [0, 1, 1]


def test_a_flag_column_does_not_overrule_the_label_column():
    with pytest.raises(InputError, match="No row is labelled '1'"):
        unshortcut.inspect(SMALL.assign(has_image=[1, 1, 0, 0]), fake=1)


def test_an_explanation_or_a_link_is_never_inferred_as_the_text():
    frame = SMALL.rename(columns={"text": "explanation"}).assign(content="https://example.org/a")
    with pytest.raises(InputError, match="explanation, which was skipped because its name"):
        unshortcut.inspect(frame)
    with pytest.raises(InputError, match="no text"):
        unshortcut.inspect(frame.drop(columns="explanation"))


@pytest.mark.parametrize("missing_count", [6, 8])
def test_an_inferred_text_column_may_not_drop_most_of_a_class(missing_count):
    frame = create_claims(16).assign(title=lambda frame: frame.text)
    frame.loc[frame.index[frame.label == "fake"][:missing_count], "text"] = ""
    with pytest.raises(InputError, match=f"empty in {missing_count} of 8 fake rows"):
        unshortcut.inspect(frame)
    assert len(unshortcut.inspect(frame, text=["title", "text"])) == 16


def test_a_requested_text_column_may_drop_most_of_a_class():
    frame = create_claims(8)
    frame.loc[[1, 3, 5], "text"] = ""
    assert "The column text is empty in 3 of 4 fake rows." in unshortcut.inspect(frame, text="text").notes


def test_a_test_part_without_usable_labels_is_rejected():
    train = SMALL.assign(label=[0, 1, 0, 1])
    with pytest.raises(InputError, match="No row has a usable label: it holds -1"):
        unshortcut.inspect(train, test=SMALL.assign(label=-1), fake=1, real=0)


def test_dropped_rows_are_counted(tmp_path):
    content = (
        "text,label\nA first claim,fake\nA second claim,real\nA third claim,real\n"
        ",real\nNo label here,\nA comma, unquoted,fake\ntext,label\n"
    )
    assert unshortcut.inspect(write_files(tmp_path, {"a.csv": content})).dropped == {
        "no text": 1,
        "no label": 1,
        "more cells than the header": 1,
        "repeated header": 1,
    }


def test_the_dataset_records_its_columns_and_source_rows():
    dataset = unshortcut.inspect(SMALL.assign(label=["real", "", "Real", "FAKE"]))
    assert (dataset.text_columns, dataset.id_column) == (("text",), "id")
    selected = dataset.select_rows([2, 1])
    assert selected.source_rows.tolist() == [3, 2]
    assert selected.label_values == ["fake", "real"]


def test_appended_columns_are_missing_in_dropped_rows():
    frame = SMALL.assign(label=["real", None, "real", "fake"]).set_axis(list("wxyz"))
    dataset, rows = load_dataset_with_rows(frame, DatasetConfig(), None, ["fold"])
    result = append_columns(rows, dataset, {"fold": [4, 5, 6]})
    pd.testing.assert_frame_equal(result.drop(columns="fold"), frame)
    assert result.fold.tolist() == [4, pd.NA, 5, 6]


def test_input_rows_keep_the_class_that_a_file_name_gave(tmp_path):
    texts = SMALL[["text"]]
    write_files(tmp_path, {"Fake.csv": encode_csv(texts[:1].assign(n=7)), "True.csv": encode_csv(texts[1:])})
    _, rows = load_dataset_with_rows(tmp_path, DatasetConfig(), None, [])
    assert rows.label.tolist() == ["fake", "real", "real", "real"]
    assert rows.n.tolist() == ["7", None, None, None]


def test_input_rows_may_not_contradict_their_class_or_part(tmp_path):
    write_files(tmp_path, {"a.csv": encode_csv(SMALL), "b.csv": encode_csv(SMALL.assign(label="True"))})
    sources = [f"real={tmp_path}/b.csv", f"fake={tmp_path}/a.csv"]
    with pytest.raises(InputError, match=r"a\.csv is read as fake, but its column label holds 'real'"):
        load_dataset_with_rows(sources, DatasetConfig(), None, [])
    with pytest.raises(InputError, match="read as test, but its column split holds 'train'"):
        load_dataset_with_rows(SMALL, DatasetConfig(test=SMALL.assign(split="train")), None, [])
