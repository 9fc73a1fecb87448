import inspect

import pytest

import unshortcut
from unshortcut.core.commands import COMMANDS


@pytest.mark.parametrize("name", COMMANDS)
def test_a_function_takes_and_documents_exactly_its_commands_options(name):
    function = getattr(unshortcut, name)
    parameters = inspect.signature(function).parameters
    assert parameters.keys() == COMMANDS[name].describe_parameters().keys()
    assert all(f"    {parameter}: " in function.__doc__ for parameter in parameters)


def test_a_function_refuses_the_option_of_another_command(posts):
    with pytest.raises(
        unshortcut.InputError, match=r"stress has no option detectors\. Did you mean detector"
    ):
        unshortcut.stress(posts, len, detectors="tfidf")


@pytest.mark.parametrize(
    ("options", "message"),
    [({"seed": -1}, "seed is wrong"), ({"ready": ["tone=a,b", "tone=c,d"]}, "tone is given twice")],
)
def test_an_invalid_value_is_named(posts, options, message):
    with pytest.raises(unshortcut.InputError, match=message):
        unshortcut.audit(posts, **options)
