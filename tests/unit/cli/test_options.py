import click
import pytest

from support import DEMO
from unshortcut.cli.main import commands
from unshortcut.cli.options import collect_keywords
from unshortcut.core.commands import COMMANDS


def parse_arguments(name, *arguments):
    values = commands.commands[name].make_context(name, [str(argument) for argument in arguments]).params
    del values["verbose"]
    return collect_keywords(COMMANDS[name], values)


@pytest.mark.parametrize("flag", ["--label", "--seed", "--attacks", "--detector", "--out", "--fail-drop"])
def test_a_flag_that_takes_one_value_refuses_a_second(flag):
    with pytest.raises(click.UsageError, match=f"{flag} takes one value"):
        parse_arguments("stress", "posts.csv", flag, "1", flag, "2")


def test_only_the_given_flags_become_keywords():
    keywords = parse_arguments(
        "audit", "a.csv", "--out", "run", "--fake", "x", "--fake", "y", "--no-examples"
    )
    assert keywords == {"data": ("a.csv",), "out": "run", "fake": ("x", "y"), "examples": False}


@pytest.mark.parametrize(
    ("arguments", "expected_data", "expected_gate"),
    [
        (["a.csv", "--fail-on-cue"], ("a.csv",), True),
        (["a.csv", "--fail-on-cue", "length,links"], ("a.csv",), "length,links"),
        (["--fail-on-cue", "twitter15"], ("twitter15",), True),
        (["--fail-on-cue", f"fake={DEMO}", "real=b.csv"], (f"fake={DEMO}", "real=b.csv"), True),
    ],
)
def test_the_cue_gate_takes_accepted_cues_but_not_the_data(arguments, expected_data, expected_gate):
    keywords = parse_arguments("audit", "--out", "run", *arguments)
    assert (keywords["data"], keywords["fail_on_cue"]) == (expected_data, expected_gate)


@pytest.mark.parametrize(
    ("arguments", "missing"),
    [
        (["audit", "a.csv"], "--out"),
        (["audit", "--out", "run"], "DATA"),
        (["rewrite", "a.csv", "--out", "b.csv"], "--style"),
    ],
)
def test_a_missing_argument_is_named(arguments, missing):
    with pytest.raises(click.UsageError, match=f"Missing .*{missing}"):
        parse_arguments(*arguments)
