import json
import os
import subprocess
import sys
from pathlib import Path

from support import create_planted_posts, get_single_record, run_command

PLUGIN_DIRECTORY = Path(__file__).parent.parent / "fixtures" / "plugin"
DETECTOR = """
def score(texts):
    return [float("(Newswire)" not in text and "my phone" not in text) for text in texts]
"""


def test_an_installed_package_adds_a_detector_and_a_perturbation(tmp_path):
    install = [
        "install",
        "--quiet",
        "--no-index",
        "--no-deps",
        "--no-build-isolation",
        "--target",
        tmp_path / "site",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install, PLUGIN_DIRECTORY], check=True)
    create_planted_posts().to_csv(tmp_path / "posts.csv", index=False)
    (tmp_path / "detector.py").write_text(DETECTOR)
    search_path = os.pathsep.join(filter(None, [str(tmp_path / "site"), os.environ.get("PYTHONPATH")]))

    def run_with_plugin(command, *flags):
        arguments = [command, "posts.csv", "--llm", "none", "--shortcuts", "none", "--out", command, *flags]
        result = run_command(*arguments, cwd=tmp_path, env={"PYTHONPATH": search_path})
        assert result.returncode == 0, result.stderr
        return json.loads((tmp_path / command / "summary.json").read_text(encoding="utf-8"))

    audit = run_with_plugin("audit", "--detectors", "bayes")
    assert (
        get_single_record(audit["scores"], detector="bayes", setting="standard", shortcut="none")["accuracy"]
        > 0.6
    )
    stress = run_with_plugin("stress", "--detector", "detector.py:score", "--attacks", "signature")
    assert stress["verdict"] == "fragile"
    assert get_single_record(stress["scores"], setting="injected", shortcut="signature")["accuracy"] == 0.5
