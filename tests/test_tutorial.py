import re
import shlex
from pathlib import Path

import matplotlib
from click.testing import CliRunner

from burstwatch.cli import main

PAGE = (Path(__file__).parent.parent / "docs" / "tutorial.md").read_text(encoding="utf-8")


def test_the_tutorial_goes_from_an_export_to_a_table_and_a_plot(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    matplotlib.use("agg")
    names = {}
    for language, code in re.findall(r"```(\w+)\n(.*?)```", PAGE, re.DOTALL):
        if language == "sh":
            _, *arguments, _, output = shlex.split(code)
            Path(output).write_bytes(CliRunner().invoke(main, arguments).stdout_bytes)
        else:
            exec(code, names)

    topics, axes = names["topics"], names["axes"]
    assert topics.type[0] == "emergency" and "emergency" in capsys.readouterr().out
    assert len(names["first"]) == topics.post_count[0]
    assert len(axes["topics"].lines) == 5
    assert len(axes["terms"].patches) == 12
    assert len(axes["users"].collections[0].get_offsets()) == len(names["users"]) > 0
    assert Path("bursts.png").read_bytes().startswith(b"\x89PNG")
    assert len(list(Path("tables").iterdir())) == 5
