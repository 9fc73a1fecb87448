"""Compares the distilled rewriter with the prompted 1.7B model. Times are CPU seconds.

python benchmarks/rewriter.py speed --rows 16
python benchmarks/rewriter.py faithfulness --rows 6 --out rewrites.csv
python benchmarks/rewriter.py attacks --rows 100
python benchmarks/rewriter.py lun --rows 60
"""

import argparse
from collections import Counter
from functools import partial
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline

import unshortcut
from common import DATA_DIRECTORY, measure_cpu_seconds, print_row
from unshortcut.core.config import ExperimentConfig
from unshortcut.core.presets import load_preset
from unshortcut.core.resources import load_resource
from unshortcut.core.text import count_words, truncate_text
from unshortcut.execution.cache import Cache, get_cache_directory
from unshortcut.execution.runner import CachingRunner
from unshortcut.models.llm import Llm
from unshortcut.perturbations.fidelity import compute_rouge_l
from unshortcut.perturbations.rewriting.rewriter import create_rewriter
from unshortcut.perturbations.rewriting.styles import Styles

GENERAL_LLM = load_preset("default").llm
STYLES = ("positive", "negative", "formal", "informal", "simple", "complex", "sensational", "wire", "neutral")
ATTACKS = {"sentiment": STYLES[0:2], "tone": STYLES[2:4], "word-choice": STYLES[4:6]}
SOURCE_WORDS = 40
LUN_WORDS = 150


def create_rewriters(use_cache):
    """Return the two rewriters by name. Without `use_cache`, every call is computed."""
    runner = CachingRunner(Cache(get_cache_directory(None))) if use_cache else CachingRunner()
    return {
        name: create_rewriter(Llm(GENERAL_LLM), Styles.load(), runner, ExperimentConfig(llm=llm))
        for name, llm in (("distilled", None), ("1.7B", GENERAL_LLM))
    }


def load_sources(rows_per_dataset):
    """Return, by style, the openings of `rows_per_dataset` texts from each of four datasets."""
    columns = [
        pd.read_csv(DATA_DIRECTORY / "constraint/Constraint_Val.csv").tweet,
        pd.read_csv(DATA_DIRECTORY / "pheme/processed-pheme.csv").text,
        pd.read_json(DATA_DIRECTORY / "restyled/politifact_train.jsonl", lines=True).text,
        pd.read_json(DATA_DIRECTORY / "lun/train.jsonl.gz", lines=True).text,
    ]
    sources = {style: [] for style in STYLES}
    for column in columns:
        texts = column.sample(frac=1, random_state=0).tolist()
        for offset, style in enumerate(STYLES):
            selected = texts[offset :: len(STYLES)][:rows_per_dataset]
            sources[style] += [truncate_text(text, SOURCE_WORDS) for text in selected]
    return sources


def measure_speed(arguments):
    """Print the CPU time per rewrite, checks and second attempts included and loading excluded."""
    texts = load_sources(arguments.rows)["negative"]
    for name, rewriter in create_rewriters(use_cache=False).items():
        rewriter.rewrite(["The council has closed the old bridge."], "negative")
        seconds = measure_cpu_seconds(partial(rewriter.rewrite, texts, "negative"))
        word_count = sum(map(count_words, texts))
        print_row(name, f"{seconds / len(texts):.3f} s per text", f"{seconds / word_count:.4f} s per word")


def measure_faithfulness(arguments):
    """Print the statuses and overlap with the source, and write the shuffled rewrites for labelling."""
    sources = load_sources(arguments.rows)
    openings = load_resource("rewriter/openings")
    rows = []
    for name, rewriter in create_rewriters(use_cache=True).items():
        for style, texts in sources.items():
            for text, rewrite in zip(texts, rewriter.rewrite(texts, style), strict=True):
                has_opening = rewrite.text.startswith(tuple(openings.get(style, ())))
                rows.append((name, style, text, rewrite.text, rewrite.status, has_opening))
    table = pd.DataFrame(rows, columns=["rewriter", "style", "source", "rewrite", "status", "has_opening"])
    for name, group in table.groupby("rewriter"):
        kept = group[group.status == "kept"]
        print(name, dict(Counter(group.status)), f"ROUGE-L {compute_rouge_l(kept.source, kept.rewrite):.2f}")
    print(
        table.assign(kept=table.status == "kept")
        .groupby(["rewriter", "style"])[["kept", "has_opening"]]
        .mean()
    )
    table.sample(frac=1, random_state=0).to_csv(arguments.out, index=False)


def measure_attacks(arguments):
    """Audit `bert` on the same tweets under each rewriter. The file's own columns are the 1.7B model's."""
    general = pd.read_json(DATA_DIRECTORY / "restyled/twitter15.jsonl", lines=True)
    general = general.sample(arguments.rows, random_state=0)
    distilled = general[["id", "label", "text"]].copy()
    rewriter = create_rewriters(use_cache=True)["distilled"]
    for column in general.columns.drop(distilled.columns).sort_values():
        source_column, _, style = column.rpartition("_then_")
        rewrites = rewriter.rewrite(distilled[source_column or "text"].tolist(), style)
        distilled[column] = [rewrite.text for rewrite in rewrites]
    for name, table in (("distilled", distilled), ("1.7B", general)):
        for attack, styles in ATTACKS.items():
            mitigation = "neutral" if f"{styles[0]}_then_neutral" in table else "none"
            unshortcut.audit(
                table,
                arguments.out / f"{name}-{attack}",
                ready={attack: list(styles)},
                attacks="none",
                shortcuts="none",
                detectors="bert",
                mitigations=mitigation,
                llm="none",
                force=True,
            )


def measure_lun(arguments):
    """Stress a TF-IDF detector that reads the first `LUN_WORDS` words of LUN's test articles."""
    train = pd.read_json(DATA_DIRECTORY / "lun/train.jsonl.gz", lines=True)
    test = pd.read_json(DATA_DIRECTORY / "lun/test.jsonl.gz", lines=True)
    test = test.groupby("label").sample(arguments.rows // 2, random_state=0)[["id", "label", "text"]]
    test["text"] = [truncate_text(text, LUN_WORDS) for text in test.text]
    pipeline = make_pipeline(TfidfVectorizer(sublinear_tf=True), LogisticRegression())
    pipeline.fit([truncate_text(text, LUN_WORDS) for text in train.text], train.label == "fake")

    def predict_fake_probability(texts):
        return pipeline.predict_proba(texts)[:, 1]

    unshortcut.stress(
        test, predict_fake_probability, arguments.out, attacks="register", shortcuts="none", force=True
    )


if __name__ == "__main__":
    measurements = {
        "speed": measure_speed,
        "faithfulness": measure_faithfulness,
        "attacks": measure_attacks,
        "lun": measure_lun,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measurement", choices=measurements)
    parser.add_argument("--rows", type=int, required=True)
    parser.add_argument("--out", type=Path, default=Path("run"))
    parsed_arguments = parser.parse_args()
    measurements[parsed_arguments.measurement](parsed_arguments)
