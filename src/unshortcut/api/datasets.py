"""The `datasets` command."""

import pandas as pd

from unshortcut.api.options import define_command
from unshortcut.data.benchmarks import load_benchmark_specs


@define_command
def datasets() -> pd.DataFrame:
    """Return the benchmarks that can be given by name instead of a file."""
    return pd.DataFrame(
        {
            "name": name,
            "paper": spec.paper_id or "",
            "credit": spec.credit,
            "terms": spec.terms,
            "fake": spec.format_fake_values(),
            "source": "downloads" if spec.download else spec.source,
        }
        for name, spec in load_benchmark_specs().items()
    )
