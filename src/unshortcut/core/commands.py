"""The arguments and options of each command, shared by the command line and the Python functions."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from unshortcut.core.config import Config, DatasetConfig


@dataclass(frozen=True)
class Argument:
    """A positional argument."""

    name: str
    metavar: str
    description: str
    is_variadic: bool = False


@dataclass(frozen=True)
class Output:
    """What `--out` names."""

    metavar: str
    description: str
    is_required: bool = True
    default: str | None = None


@dataclass(frozen=True)
class Command:
    """A command's interface. Its implementation is the function of the same name in `api/<name>.py`."""

    summary: str
    arguments: tuple[Argument, ...] = ()
    output: Output | None = None
    #: Fields of `Config`, separated by spaces, in the order of the help.
    options: str = ""
    #: Help for the options that mean something particular in this command.
    descriptions: Mapping[str, str] = field(default_factory=dict)

    def describe_parameters(self) -> dict[str, str]:
        """Return the help of every argument and option, by Python name."""
        descriptions = {argument.name: argument.description for argument in self.arguments}
        if self.output:
            descriptions["out"] = self.output.description
        for name in self.options.split():
            descriptions[name] = self.descriptions.get(name) or str(Config.model_fields[name].description)
        return descriptions


_DATA = Argument(
    "data",
    "DATA...",
    "Files, directories, a benchmark's name, one source per class (fake=Fake.csv), or a DataFrame.",
    is_variadic=True,
)
_MODEL = Argument("model", "MODEL", "A directory that harden wrote.")
_RUN = Argument("folder", "DIR", "A run directory.")
_RUN_OUTPUT = Output("DIR", "The run directory to write.")
_FILE_OUTPUT = Output("FILE", "The .csv, .jsonl, .parquet or .xlsx file to write.")

_TEXT = "text sheet encoding"
_DATASET = " ".join(DatasetConfig.model_fields)
_LLM = "llm llm_url llm_key_env concurrency prompts preset"
_SAMPLING = "sample rows lead seed"
_RUNTIME = "cache ray force progress"
_AUDIT = (
    "shortcuts indicator attacks ready detectors mitigations encoder analyses sentiment_set"
    f" {_LLM} {_SAMPLING} threshold examples"
)

COMMANDS = {
    "demo": Command(
        "Audit the bundled sample of model-written posts.",
        output=Output("DIR", _RUN_OUTPUT.description, default="demo-run"),
        options=f"{_AUDIT} dry_run {_RUNTIME}",
    ),
    "inspect": Command("Show how a file is read. Loads no model.", (_DATA,), options=f"{_DATASET} cache"),
    "audit": Command(
        "Find the shortcuts in labelled data.",
        (_DATA,),
        _RUN_OUTPUT,
        f"{_DATASET} {_AUDIT} fail_on_cue dry_run {_RUNTIME}",
    ),
    "clean": Command(
        "Write the data without its artefacts, with folds and sample weights.",
        (_DATA,),
        _FILE_OUTPUT,
        f"{_DATASET} seed cache force progress",
    ),
    "augment": Command(
        "Write the data with restyled and edited variants, to train your own model on.",
        (_DATA,),
        _FILE_OUTPUT,
        f"{_DATASET} style attacks ready {_LLM} sample lead seed dry_run {_RUNTIME}",
        {
            "style": "The styles of the LLM's variants.",
            "attacks": "The edits that need no LLM: cues, surface, or none.",
        },
    ),
    "stress": Command(
        "Test a trained detector against restyled and edited texts.",
        (_DATA,),
        _RUN_OUTPUT,
        f"detector detector_fake threshold exclude export fail_under fail_drop by {_DATASET} shortcuts"
        f" indicator attacks ready {_LLM} {_SAMPLING} examples dry_run {_RUNTIME}",
        {
            "shortcuts": "Indicators for worst groups: sentiment,style,topic,perplexity, or none.",
            "attacks": "cues,surface (no LLM), vanilla,sentiment,tone,word-choice,age,gender,register, all or"
            " none. Default: cues,surface,sentiment,tone.",
        },
    ),
    "compare": Command(
        "Compare two stress runs on the rows that both scored.",
        (
            Argument("baseline", "BASELINE_RUN", "The stress run of the earlier detector."),
            Argument("candidate", "CANDIDATE_RUN", "The stress run of the new detector."),
        ),
        Output("DIR", _RUN_OUTPUT.description, is_required=False),
        "fail_drop force",
    ),
    "harden": Command(
        "Train a detector that is invariant to style.",
        (_DATA,),
        Output("MODEL", "The model directory to write."),
        f"{_DATASET} encoder fine_tune epochs mitigations shortcuts ready {_LLM} {_SAMPLING}"
        f" threshold examples dry_run {_RUNTIME}",
        {
            "encoder": "The frozen encoder, or none for a words-only model.",
            "shortcuts": "The cues to reweight, as an audit names them, or none. Default: the strongest.",
            "ready": "Columns with rewrites of each text, used as training views.",
        },
    ),
    "predict": Command(
        "Score new texts with a hardened model.",
        (_MODEL, _DATA),
        _FILE_OUTPUT,
        f"{_TEXT} threshold explain encoder llm_url llm_key_env concurrency {_RUNTIME}",
        {"encoder": "The new path of the model's local encoder, if its directory has moved."},
    ),
    "export": Command(
        "Export a hardened model to run without this package.",
        (_MODEL,),
        Output("DIR", "The directory to write."),
        "format force",
        {"format": "onnx."},
    ),
    "rewrite": Command(
        "Restyle or neutralise texts for any other tool.",
        (_DATA,),
        _FILE_OUTPUT,
        f"style {_TEXT} {_LLM} dry_run {_RUNTIME}",
        {"style": "A style such as neutral or formal; a list is applied in order."},
    ),
    "claims": Command(
        "Build true and false claims from questions and answers.",
        (Argument("data", "QA_FILE", "A file or DataFrame of questions and answers."),),
        _FILE_OUTPUT,
        "question answer sheet encoding llm llm_url llm_key_env concurrency preset sample seed"
        f" dry_run {_RUNTIME}",
        {"sample": "The number of pairs of claims. Default: 500."},
    ),
    "study": Command(
        "Run a grid over many datasets and write the paper's tables.",
        (Argument("path", "STUDY.toml", "The study's TOML file."),),
        _RUN_OUTPUT,
        f"{_LLM} sample seed examples dry_run {_RUNTIME}",
    ),
    "report": Command(
        "Render a finished run again. Loads no model.",
        (_RUN,),
        options="format force",
        descriptions={"format": "html (the default), md, latex, junit or summary."},
    ),
    "ratings": Command(
        "Score your raters' completed rating sheets.",
        (_RUN, Argument("sheets", "SHEETS...", "One completed sheet per rater.", is_variadic=True)),
    ),
    "datasets": Command("List the public benchmarks that are known by name."),
    "cache": Command("Show what is cached and where, and prune it.", options="prune matching cache"),
}
