"""The `export` command."""

from pathlib import Path

from unshortcut.api.model_scoring import read_model
from unshortcut.api.options import Location, define_command, parse_config
from unshortcut.core.errors import InputError
from unshortcut.core.files import check_output_directory, write_directory_atomically
from unshortcut.mitigations.onnx_export import export_onnx

OUTPUT_KIND = "export"


@define_command
def export(model: Location, out: Location, *, format: str = "onnx", force: bool = False) -> Path:
    """Write a hardened model as an ONNX graph, a tokenizer and a card, and return their directory."""
    config = parse_config(locals())
    if format != "onnx":
        raise InputError(f"--format is {format!r}, but export writes only onnx.")
    model_directory = Path(model)
    output_directory = Path(out)
    if output_directory.resolve() == model_directory.resolve():
        raise InputError(f"{out} is the model itself. Choose another --out.")
    saved_model = read_model(model_directory)
    check_output_directory(output_directory, OUTPUT_KIND, config.force)
    with write_directory_atomically(output_directory, OUTPUT_KIND) as temporary_directory:
        export_onnx(saved_model, temporary_directory)
    return output_directory
