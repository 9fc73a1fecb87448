"""The body of a study's report."""

import re
from collections.abc import Iterator
from dataclasses import replace

from unshortcut.core.schema.study import StudySummary
from unshortcut.reporting.blocks import Block, Charts, Section, Table
from unshortcut.reporting.sections import common, study_figures, study_tables
from unshortcut.reporting.sections.analyses import NUMBERING_NOTE, build_analyses_section
from unshortcut.reporting.sections.audit import build_attack_calibration
from unshortcut.reporting.sections.methods import build_methods_paragraph

MAX_SLUG_CHARACTERS = 40


def build_key_tables(summary: StudySummary) -> list[Table]:
    """Return the table of injected shortcuts in `summary`."""
    return [study_tables.build_injection_table(summary)]


def build_sections(summary: StudySummary) -> list[Section]:
    """Return the paper's tables and figures for `summary`, and a section for each dataset."""
    main_blocks: list[Block] = [
        *study_tables.build_main_tables(summary),
        *study_figures.build_accuracy_blocks(summary),
        *study_figures.build_cross_dataset_blocks(summary),
        build_methods_paragraph(summary.datasets),
    ]
    appendix_blocks: list[Block] = [
        *study_tables.build_appendix_tables(summary),
        study_figures.build_perplexity_figure(summary),
    ]
    return [
        Section("Main results", NUMBERING_NOTE, main_blocks),
        Section("Appendix", blocks=appendix_blocks),
        *_build_dataset_sections(summary),
    ]


def _create_slugs(names: list[str]) -> list[str]:
    """Return a distinct string for each of `names` that is safe in a file name and a LaTeX label."""
    slugs = ["_".join(re.findall("[a-z0-9]+", name.lower()))[:MAX_SLUG_CHARACTERS] for name in names]
    if all(slugs) and len(set(slugs)) == len(slugs):
        return slugs
    return [f"{number}_{slug}".rstrip("_") for number, slug in enumerate(slugs, start=1)]


def _build_dataset_sections(summary: StudySummary) -> Iterator[Section]:
    slugs = _create_slugs(list(summary.datasets))
    for (name, audit), slug in zip(summary.datasets.items(), slugs, strict=True):
        blocks: list[Block] = []
        for block in (
            study_figures.build_indicator_figure(audit),
            *build_analyses_section(audit.analyses).blocks,
            build_attack_calibration(audit),
            *common.build_rewrites_section(audit).blocks,
            *common.build_method_section(audit).blocks,
        ):
            if isinstance(block, Charts):
                block = replace(block, title=f"{block.title}: {name}", file_stem=f"{block.file_stem}_{slug}")
            blocks.append(replace(block, collapsed=True))
        yield Section(name, common.describe_data(audit.data), blocks)
