import pytest

import unshortcut


def test_force_never_replaces_the_test_file(posts, tmp_path):
    path = tmp_path / "test.csv"
    posts[200:].to_csv(path, index=False)
    with pytest.raises(unshortcut.InputError, match="input"):
        unshortcut.clean(posts[:200], path, test=path, force=True)
