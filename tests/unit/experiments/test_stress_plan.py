import unshortcut
from helpers.stress_data import create_posts
from unshortcut.api.options import parse_config, start_session
from unshortcut.core.text import count_words
from unshortcut.experiments.stress_plan import build_plan, split_rewrite_input

ARTICLE = " ".join(f"Sentence number {index} has six words." for index in range(100))


def test_a_whole_article_is_restyled_if_the_detectors_limit_is_unknown():
    rewrite_input = split_rewrite_input(ARTICLE, lead_words=None, max_words=None)
    assert rewrite_input.source == ARTICLE
    assert not rewrite_input.is_cut


def test_all_that_the_detector_reads_is_restyled_and_the_rest_is_kept():
    rewrite_input = split_rewrite_input(ARTICLE, lead_words=None, max_words=200)
    assert 200 <= count_words(rewrite_input.source) < 300
    assert rewrite_input.source + rewrite_input.suffix == ARTICLE
    assert not rewrite_input.is_cut


def test_a_lead_is_a_cut_only_if_the_detector_reads_further():
    assert split_rewrite_input(ARTICLE, lead_words=90, max_words=200).is_cut
    assert split_rewrite_input(ARTICLE, lead_words=90, max_words=None).is_cut
    assert not split_rewrite_input(ARTICLE, lead_words=90, max_words=50).is_cut


def test_lead_all_restyles_whole_texts_whatever_the_detector_reads():
    dataset = unshortcut.inspect(create_posts(10, 10, word_count=150))
    with start_session(parse_config({"lead": "all", "llm": "none"})) as session:
        plan = build_plan(dataset, session, max_words=20, by=())
    assert [rewrite_input.source for rewrite_input in plan.rewrite_inputs] == plan.llm_sample.dataset.texts


def test_the_links_of_a_post_bypass_the_llm():
    rewrite_input = split_rewrite_input("Dam opens https://example.org/a today", None, None)
    assert rewrite_input.source == "Dam opens today"
    assert rewrite_input.suffix == " https://example.org/a"
    assert split_rewrite_input("https://example.org/a", None, None).suffix == ""
