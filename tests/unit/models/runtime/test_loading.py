import weakref

from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.runtime import loading


def test_the_least_recently_used_model_is_freed(tiny_encoder, monkeypatch):
    monkeypatch.setattr(loading, "MAX_LOADED_MODELS", 2)
    monkeypatch.setattr(loading, "_loaded_models", {})

    def load_reference(precision):
        return weakref.ref(loading.load_model("AutoModel", Checkpoint(str(tiny_encoder)), precision))

    reused = load_reference("float32")
    unused = load_reference("bfloat16")
    assert load_reference("float32")() is reused()
    load_reference("float16")
    assert unused() is None
    assert reused() is not None
