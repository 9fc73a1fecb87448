from support import run_command


def test_output_survives_a_windows_1252_console(posts, tmp_path):
    posts.assign(text="Ωμέγα 😱 " + posts.text).to_csv(tmp_path / "posts.csv", index=False)
    result = run_command(
        "inspect", tmp_path / "posts.csv", env={"PYTHONIOENCODING": "cp1252"}, encoding="cp1252"
    )
    assert result.returncode == 0, result.stderr
    assert "First fake: \\u03a9" in result.stdout
