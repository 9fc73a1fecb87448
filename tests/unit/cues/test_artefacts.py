import pytest

from helpers.samples import build_sample, mark_class
from support import create_unrelated_posts
from unshortcut.cues.artefacts import Artefact, find_artefacts


@pytest.mark.parametrize(
    ("template", "kind", "position"),
    [
        ("PORT ELLIS, Maine (Newsline) - {}", "source tag", "start"),
        ("By Ada Korvik OSLO (Newsline) - {}", "source tag", "start"),
        ("{} [VIDEO]", "source tag", "end"),
        ("{} | Harbour Herald", "source tag", "end"),
        ("BREAKING: {}", "source tag", "start"),
        ("OSLO — {}", "dateline", "start"),
        ("By Ada Korvik\n{}", "byline", "start"),
        ("{} (Reporting by Ada Korvik; Editing by Lu Tan)", "byline", "end"),
        ("{}Featured image via screen capture.", "picture credit", "end"),
        ("{} (Ada Korvik/Getty)", "picture credit", "end"),
        ("{}Photo: Ada Korvik via a friend, under licence.", "picture credit", "end"),
        ("{}Photo by Ada Korvik/Harbour Images.", "picture credit", "end"),
    ],
)
def test_an_artefact_is_removed_exactly_and_can_be_inserted(template, kind, position):
    posts = create_unrelated_posts()[:80]
    posts["text"] = posts.text.str.removeprefix("BREAKING: ")
    marked = mark_class(posts, "real", template)
    (artefact,) = find_artefacts(build_sample(marked))
    assert (artefact.kind, artefact.position, artefact.label) == (kind, position, 0)
    assert list(map(artefact.remove, marked.text)) == list(posts.text)
    assert artefact.insert("The ferry is late.") == template.format("The ferry is late.").replace(
        ".F", ". F"
    ).replace(".P", ". P")
    assert Artefact.model_validate_json(artefact.model_dump_json()).pattern == artefact.pattern


def test_boilerplate_is_found_but_a_repeated_claim_is_not():
    posts = create_unrelated_posts()[:120]
    (artefact,) = find_artefacts(build_sample(mark_class(posts, "fake", "{} Subscribe for more.")))
    assert artefact.remove("The ferry is late. Subscribe for more.") == "The ferry is late."
    posts.loc[posts.label == "fake", "text"] = (
        "The ferry sank off the coast last night. " + posts.text.str[:12]
    )
    assert find_artefacts(build_sample(posts)) == []


@pytest.mark.parametrize(
    "template",
    [
        "The Harbour Board (HB) says so. {}",
        "{} Photo: police storm the harbour",
        "{} See the photo by Ada Korvik",
    ],
)
def test_content_that_resembles_an_artefact_is_not_a_tag_or_credit(template):
    artefacts = find_artefacts(build_sample(mark_class(create_unrelated_posts()[:80], "real", template)))
    assert {artefact.kind for artefact in artefacts} <= {"boilerplate"}


def test_a_tag_on_both_classes_is_not_reported():
    posts = create_unrelated_posts()[:80]
    assert find_artefacts(build_sample(posts.assign(text="(Newsline) - " + posts.text))) == []
