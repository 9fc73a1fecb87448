"""Every registered file format meets this contract."""

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from unshortcut import InputError
from unshortcut.core.config import DatasetConfig
from unshortcut.data.formats.base import FORMATS
from unshortcut.data.output import write_table
from unshortcut.data.tables import read_table

WRITABLE_FORMATS = [name for name in FORMATS.list_names() if FORMATS.get(name).write]
LONG_ID = 580320995266936833
CELLS = st.text(st.sampled_from("ab ,;\t\"'\r\n=+@(é|\ue001"), max_size=12).map(
    lambda text: f"{text.strip()}x"
)


@pytest.mark.parametrize("extension", WRITABLE_FORMATS)
@given(texts=st.lists(CELLS, min_size=2, max_size=8))
def test_written_chunks_are_read_back_unchanged(tmp_path_factory, extension, texts):
    path = tmp_path_factory.mktemp("tables") / f"a.{extension}"
    expected = pd.DataFrame({"id": LONG_ID, "text": texts})
    write_table(path, [expected[:1], expected[1:]])
    frame = read_table(path, DatasetConfig(), [])
    assert frame["text"].tolist() == texts
    assert str(frame["id"][0]) == str(LONG_ID)


@pytest.mark.parametrize("extension", FORMATS.list_names())
def test_a_corrupt_file_raises_an_input_error(tmp_path, extension):
    path = tmp_path / f"a.{extension}"
    path.write_bytes(bytes(range(256)))
    with pytest.raises(InputError, match=path.name):
        read_table(path, DatasetConfig(), [])
