import pytest

import unshortcut
from helpers.small_tables import write_files
from unshortcut import InputError


def write_corpus(root, *directories):
    for directory in directories:
        write_files(
            root, {f"{directory}/{number}.txt": f"Story {number} of {directory}" for number in (1, 2)}
        )


@pytest.mark.parametrize(
    "directories",
    [
        ("fake", "real", "fake-annotations", "real-annotations"),
        ("fake_bodies", "real_bodies", "fake_titles", "real_titles"),
        ("fake/stories", "fake/metadata", "real/stories", "real/metadata"),
    ],
)
def test_metadata_directories_are_not_merged_with_the_texts(tmp_path, directories):
    write_corpus(tmp_path, *directories)
    with pytest.raises(InputError, match="may be metadata"):
        unshortcut.inspect(tmp_path)


def test_several_topics_per_class_are_merged(tmp_path):
    write_corpus(tmp_path, "fake/sport", "fake/health", "real/sport", "real/health")
    dataset = unshortcut.inspect(tmp_path)
    assert len(set(dataset.ids)) == 8


def test_files_of_the_same_name_are_pairs_with_distinct_ids(tmp_path):
    write_corpus(tmp_path, "fake", "real")
    dataset = unshortcut.inspect(tmp_path)
    assert dataset.ids == ["fake/1", "fake/2", "real/1", "real/2"]
    assert dataset.groups.tolist() == [0, 1, 0, 1]
    assert dataset.id_column is None


def test_files_that_differ_by_a_class_word_are_pairs(tmp_path):
    names = ["fake/7fake.txt", "fake/8fake.txt", "legit/8legit.txt"]
    write_files(tmp_path, dict.fromkeys(names, "A short story"))
    dataset = unshortcut.inspect(tmp_path)
    assert dataset.ids == ["7fake", "8fake", "8legit"]
    assert dataset.groups.tolist() == [0, 1, 1]
