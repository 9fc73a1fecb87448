"""Every option with its type, default and help. Flags, Python keywords and TOML keys derive from it."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field


def _parse_repeated(value: Any) -> tuple[Any, ...]:
    return tuple(value) if isinstance(value, list | tuple) else (value,)


def _parse_strings(value: Any) -> tuple[str, ...]:
    return tuple(str(item) for item in _parse_repeated(value))


def _parse_names(value: Any) -> tuple[str, ...]:
    names = [name.strip() for item in _parse_strings(value) for name in item.split(",")]
    return tuple(dict.fromkeys(name for name in names if name and name != "none"))


def _parse_assignments(value: Any) -> Any:
    if isinstance(value, dict):
        return value
    assignments: dict[str, str] = {}
    for item in _parse_strings(value):
        name, _, assigned = item.partition("=")
        if not (name and assigned):
            raise ValueError("write it as NAME=VALUE")
        if assignments.setdefault(name.strip(), assigned) != assigned:
            raise ValueError(f"{name} is given twice")
    return assignments


Text = Annotated[str, BeforeValidator(str)]
Strings = Annotated[tuple[str, ...], BeforeValidator(_parse_strings)]
Names = Annotated[tuple[str, ...], BeforeValidator(_parse_names)]
Sources = Annotated[tuple[Any, ...], BeforeValidator(_parse_repeated)]
Size = Annotated[int, Field(ge=1)] | Literal["all"]
Seed = Annotated[int, Field(ge=0, lt=2**31)]


@dataclass(frozen=True)
class Flag:
    """The command-line form of an option."""

    #: None for a switch, which takes no value.
    metavar: str | None
    is_repeatable: bool = False
    #: The name and help of the switch that disables an option whose default is True.
    negation: tuple[str, str] | None = None


def _declare_option(default: Any, metavar: str | None, description: str, **flag_settings: Any) -> Any:
    field = Field(default, description=description)
    field.metadata.append(Flag(metavar, **flag_settings))
    return field


class FrozenModel(BaseModel):
    """An immutable model that rejects unknown keys."""

    model_config = ConfigDict(frozen=True, extra="forbid", defer_build=True)


class DatasetConfig(FrozenModel):
    """How a dataset is read. Unset options are inferred, or requested in an error message."""

    text: Strings = _declare_option(
        (), "COL", "The text column, by name or position. Several are joined.", is_repeatable=True
    )
    label: Text | None = _declare_option(None, "COL", "The label column.")
    id: Text | None = _declare_option(None, "COL", "The id column.")
    fake: Strings = _declare_option((), "VALUE", "A label value that means fake.", is_repeatable=True)
    real: Strings = _declare_option((), "VALUE", "A label value that means real.", is_repeatable=True)
    group: Text | None = _declare_option(
        None, "COL", "A column whose rows of equal value stay in one part of every split."
    )
    split: Text | None = _declare_option(
        None, "COL", "A column with the values train, validation and test, used instead of folds."
    )
    validation: Sources = _declare_option((), "DATA", "Your own validation rows.", is_repeatable=True)
    test: Sources = _declare_option((), "DATA", "Your own test rows.", is_repeatable=True)
    sheet: Text | None = _declare_option(None, "NAME", "The sheet of a workbook.")
    encoding: str | None = _declare_option(
        None, "NAME", "The encoding of a file that is not UTF-8, UTF-16 or Windows-1252."
    )


class ExperimentConfig(FrozenModel):
    """The options that determine a result, saved in `summary.json`. None defers to the command and preset."""

    preset: Literal["default", "paper"] = _declare_option(
        "default", "default|paper", "paper selects the paper's checkpoints, sampling and hyperparameters."
    )
    llm: Text | None = _declare_option(
        None, "SPEC", "none, a Hugging Face name or directory, or a server's model. Default: built in."
    )
    llm_url: str | None = _declare_option(
        None, "URL", "An OpenAI-compatible server. Its key is read from UNSHORTCUT_API_KEY."
    )
    prompts: Text | None = _declare_option(None, "FILE", "A TOML file of your own styles and attacks.")
    shortcuts: Names | None = _declare_option(
        None, "LIST", "sentiment,style,topic,perplexity (the default), other cues by name, or none."
    )
    indicator: Annotated[dict[str, Text], BeforeValidator(_parse_assignments)] = _declare_option(
        {}, "NAME=MODEL", "A Hugging Face model that replaces an indicator.", is_repeatable=True
    )
    attacks: Names | None = _declare_option(
        None,
        "LIST",
        "vanilla,sentiment,tone,word-choice,age,gender,register, all or none. Default: sentiment,tone.",
    )
    ready: Annotated[dict[str, Names], BeforeValidator(_parse_assignments)] = _declare_option(
        {}, "NAME=COL,COL", "An attack whose rewrites are already in these columns.", is_repeatable=True
    )
    detectors: Names | None = _declare_option(
        None,
        "LIST",
        "bert,deberta,cmtr,disc,catch,llm,tfidf, an encoder's name, module:object, or none."
        " Default: bert,tfidf.",
    )
    mitigations: Names | None = _declare_option(
        None, "LIST", "paraphrase,summary,neutral, chains such as neutral+summary, harden, or none."
    )
    encoder: Text | None = _declare_option(None, "NAME", "The frozen encoder of the hardened detector.")
    fine_tune: Text | None = _declare_option(
        None, "NAME", "A Hugging Face encoder or classifier to train end to end."
    )
    epochs: Annotated[int, Field(ge=1)] | None = _declare_option(None, "N", "Epochs of fine-tuning.")
    analyses: Names = _declare_option(
        (), "LIST", "curves,alpha,transfer,same-style,fidelity,sentiment-shift,convergence,ratings, or all."
    )
    sentiment_set: Text | None = _declare_option(
        None, "FILE", "Texts labelled by sentiment, for the transfer analysis."
    )
    sample: Size | None = _declare_option(None, "N|all", "The number of rows given to the LLM.")
    rows: Size | None = _declare_option(None, "N|all", "The number of rows given to the other models.")
    lead: Size | None = _declare_option(None, "WORDS|all", "How many words of a long text the LLM restyles.")
    seed: Seed = _declare_option(0, "N", "The seed for samples, folds and training. Default: 0.")
    threshold: Annotated[float, Field(ge=0, le=1)] | None = _declare_option(
        None, "P", "The P(fake) at or above which a text is predicted fake."
    )
    examples: bool = _declare_option(
        True,
        None,
        "Include example texts in the run directory.",
        negation=("no-examples", "Keep your texts out of the run directory."),
    )


class RuntimeConfig(FrozenModel):
    """Where and how the work runs. These options neither change a result nor are saved with one."""

    cache: Path | None = _declare_option(
        None, "DIR", "The cache directory. Default: UNSHORTCUT_CACHE, or the user's cache directory."
    )
    ray: str | None = _declare_option(None, "ADDRESS", "A Ray cluster to run on; local starts one.")
    concurrency: Annotated[int, Field(ge=1, le=1024)] = _declare_option(
        64, "N", "Concurrent requests to the server. Default: 64."
    )
    llm_key_env: str | None = _declare_option(
        None, "NAME", "Another environment variable to read the server's key from."
    )
    progress: bool = _declare_option(
        True, None, "Show progress on standard error.", negation=("quiet", "Show no progress.")
    )
    force: bool = _declare_option(False, None, "Write to an output path that is not an earlier result.")
    dry_run: bool = _declare_option(False, None, "Count the LLM calls, tokens and fits, and run none.")


Group = TypeVar("Group", bound=FrozenModel)


class Config(DatasetConfig, ExperimentConfig, RuntimeConfig):
    """The three shared groups, and the options that belong to single commands."""

    detector: Any = _declare_option(
        None, "SPEC", "A model directory, a Hugging Face classifier, module:callable, a URL, or a score file."
    )
    detector_fake: Strings = _declare_option(
        (), "LABEL", "A class of the detector that means fake. Several are summed.", is_repeatable=True
    )
    exclude: Sources = _declare_option(
        (), "DATA", "Rows that the detector was trained on, to leave out.", is_repeatable=True
    )
    export: Path | None = _declare_option(
        None, "FILE", "Write the texts to score, for a detector that runs elsewhere."
    )
    by: Strings = _declare_option((), "COL", "A column to break the results down by.", is_repeatable=True)
    fail_on_cue: bool | Names = _declare_option(
        False, "[ACCEPTED]", "Fail if a cue is flagged, other than a list of accepted ones."
    )
    fail_under: Annotated[float, Field(ge=0, le=100)] | None = _declare_option(
        None, "ACC", "Fail if the worst accuracy may be below this, such as 0.7."
    )
    fail_drop: Annotated[float, Field(ge=0, le=100)] | None = _declare_option(
        None, "POINTS", "Fail if accuracy may drop by more than this."
    )
    style: Strings = _declare_option((), "NAME[,NAME...]", "Styles, such as neutral or formal.")
    explain: bool = _declare_option(False, None, "Add a column with the words that moved each score most.")
    question: Text | None = _declare_option(None, "COL", "The question column.")
    answer: Text | None = _declare_option(None, "COL", "The column of an answer, or of a list of answers.")
    format: str | None = _declare_option(None, "NAME", "The output format.")
    prune: Annotated[float, Field(ge=0)] | None = _declare_option(
        None, "DAYS", "Delete the values unused for this long; 0 deletes all."
    )
    matching: str = _declare_option("", "TEXT", "Prune only the entries whose title contains this.")

    def select_group(self, group: type[Group]) -> Group:
        """Return the options of `group`: DatasetConfig, ExperimentConfig or RuntimeConfig."""
        names = self.model_fields_set & group.model_fields.keys()
        return group.model_construct(**{name: getattr(self, name) for name in names})


def get_flag(option_name: str) -> Flag:
    """Return the command-line form of the option `option_name`."""
    return next(item for item in Config.model_fields[option_name].metadata if isinstance(item, Flag))
