from unshortcut.execution.runner import CachingRunner
from unshortcut.models.checkpoint import Checkpoint
from unshortcut.models.encoders import Embed
from unshortcut.models.summaries import extract_summaries


def test_an_extractive_summary_keeps_the_first_sentence_and_the_order(posts, tiny_encoder):
    is_one_sentence = posts.text.str.fullmatch(r"[A-Z][^.!?]{45,}\.")
    sentences = posts.text[is_one_sentence][:11].tolist()
    texts = [" ".join(sentences), "Too short."]
    summaries = extract_summaries(texts, Embed(Checkpoint(str(tiny_encoder))), CachingRunner())
    kept_sentences = [sentence for sentence in sentences if sentence in summaries[0]]
    assert summaries == [" ".join(kept_sentences), "Too short."]
    assert len(kept_sentences) == 5
    assert kept_sentences[0] == sentences[0]
