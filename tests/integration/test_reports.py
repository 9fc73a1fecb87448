import shutil
import subprocess
import sys

import pandas as pd
import pytest
from playwright.sync_api import sync_playwright

import unshortcut
from helpers.audits import MARKUP, run_study
from support import DEMO, LIGHT, ScriptedServer, add_style_columns, create_planted_posts, get_single_record


@pytest.fixture(scope="module")
def audit(tmp_path_factory):
    frame = create_planted_posts()
    frame[MARKUP] = frame.label.map({"fake": "=1+1", "real": "<b>_a_|"}).mask(frame.index % 5 == 0, "other")
    frame = add_style_columns(frame.assign(text=MARKUP + frame.text))
    output_directory = tmp_path_factory.mktemp("report") / "run"
    return unshortcut.audit(frame, output_directory, ready="tone=formal,informal", analyses="alpha", **LIGHT)


@pytest.fixture(scope="module")
def study(tmp_path_factory, unchecked_prompts):
    directory = tmp_path_factory.mktemp("study")
    settings = """
        detectors = ["tfidf", "minilm"]
        shortcuts = ["topic"]
        analyses = ["cross-dataset", "convergence"]
        rows = 120
    """
    attack_settings = """
        attacks = ["tone"]
        mitigations = ["paraphrase", "summary", "neutral", "neutral+summary"]
        sample = 40
    """
    frames = {
        "demo_$posts$": (pd.read_csv(DEMO), attack_settings),
        "planted": (create_planted_posts(), 'attacks = "none"'),
    }
    with ScriptedServer() as server:
        assert run_study(directory, settings, frames, dry_run=True, **server.options).calls == 40 * 2 * 6
        return run_study(
            directory, settings, frames, directory / "run", prompts=unchecked_prompts, **server.options
        )


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
@pytest.mark.parametrize("width", [1280, 375])
def test_page_fits_the_browser_and_escapes_texts(audit, study, width):
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        page = browser.new_page(viewport={"width": width, "height": 800})
        requested_urls = []
        page.on("request", lambda request: requested_urls.append(request.url))
        for result in (study, audit):
            page.goto((result.folder / "report.html").as_uri())
            page.evaluate("document.querySelectorAll('details').forEach(details => details.open = true)")
            assert page.evaluate("document.documentElement.scrollWidth") <= width
            assert page.locator(".findings li").first.bounding_box()["y"] < 400
        assert len(requested_urls) == 2
        assert page.locator("script, img").count() == 0
        assert MARKUP in page.locator(".example").first.inner_text()
        assert page.locator(".example ins").count() > 0
        assert page.locator(".intervals svg").first.bounding_box()["width"] >= 90


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
@pytest.mark.parametrize("document", ["report", "article"])
def test_latex_compiles(audit, study, tmp_path, document):
    unshortcut.report(audit.folder, "latex")
    for result in (audit, study):
        command = [
            "pdflatex",
            "-halt-on-error",
            "-interaction=batchmode",
            f"-output-directory={tmp_path}",
            document,
        ]
        process = subprocess.run(command, cwd=result.folder, capture_output=True)
        log = (tmp_path / f"{document}.log").read_text(errors="replace")
        assert process.returncode == 0, log[-800:]
        if document == "article":
            assert "Overfull" not in log
            assert "Float too large" not in log


def test_study_writes_the_tables_and_figures_of_the_paper(study):
    for suffix in ("csv", "tex"):
        numbers = {int(path.stem[-2:]) for path in study.folder.glob(f"table_??.{suffix}")}
        assert numbers == {1, 2, 3, 4, 8, 9, 13, 14, 15, 17, 18, 19}
    assert {int(path.stem[7:9]) for path in study.folder.glob("figure_*.pdf")} == {5, 9, 10, 11}
    assert list(pd.read_csv(study.folder / "table_01.csv").columns[3::3]) == ["tfidf", "minilm"]
    attacked = get_single_record(study.summary["scores"], detector="tfidf", mitigation="none", pairing="mean")
    assert pd.read_csv(study.folder / "table_02.csv").tfidf[2] == round(100 * attacked["accuracy"], 1)


def test_cross_dataset_scores_exclude_shared_texts(study):
    standard = get_single_record(
        study.summary["scores"], dataset="planted", detector="tfidf", shortcut="none"
    )
    same, other = (
        get_single_record(study.summary["cross_dataset"], detector="tfidf", trained="planted", tested=name)
        for name in ("planted", "demo_$posts$")
    )
    assert other["accuracy"] < same["accuracy"] == standard["accuracy"]
    assert 20 < other["n_fake"] + other["n_real"] < 100  # of 120


def test_smf_makes_opposite_styles_more_similar(study):
    records = study.summary["datasets"]["demo_$posts$"]["analyses"]["convergence"]
    scores = {record["mitigation"]: record["bert_score"] for record in records}
    assert scores["neutral"] > scores["none"]


def test_result_displays_in_a_notebook_and_as_tables(audit):
    assert audit._repr_html_().startswith("<iframe sandbox")
    assert unshortcut.report(audit.folder).predictions.p_fake.tolist() == audit.predictions.p_fake.tolist()
    assert audit.scores.accuracy.notna().all()


def test_inspect_and_report_import_no_heavy_library(audit):
    code = (
        f"import sys, unshortcut; unshortcut.inspect({str(DEMO)!r});"
        f" unshortcut.report({str(audit.folder)!r}); print(*sys.modules)"
    )
    process = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True)
    assert not {"torch", "transformers", "sklearn", "scipy", "matplotlib"} & set(process.stdout.split())
