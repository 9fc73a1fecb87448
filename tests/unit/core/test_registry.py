import pytest

from unshortcut import InputError
from unshortcut.core.registry import Registry


def test_a_new_file_is_a_component_and_an_unknown_name_lists_the_choices(tmp_path, monkeypatch):
    package = tmp_path / "example_shapes"
    package.mkdir()
    (package / "__init__.py").write_text(
        f"from {Registry.__module__} import Registry\nSHAPES = Registry('shapes', __name__)\n"
    )
    (package / "square.py").write_text("from example_shapes import SHAPES\nSHAPES.register('square')(4)\n")
    monkeypatch.syspath_prepend(tmp_path)
    from example_shapes import SHAPES

    assert SHAPES.get("square") == 4
    with pytest.raises(InputError, match="'circle' is not one of the shapes: square"):
        SHAPES.get("circle")
