import csv
import gzip
import io
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from typer.testing import CliRunner

from duelrank_service.cli import app

VOTES = Path(__file__).parents[3] / "examples" / "votes.csv"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def process(*arguments, stdin, flags=(), **env):
    command = [sys.executable, *flags, "-m", "duelrank_service", *arguments]
    return subprocess.run(command, input=stdin, capture_output=True, env=os.environ | env)


def test_the_table_shows_the_top_and_messages_go_to_stderr():
    result = run("rank", VOTES, "--top", 2)
    assert [line.split()[1] for line in result.stdout.splitlines()[2:-1]] == [
        "ember-pro",
        "aurora-70b",
    ]
    assert "600 rows as a=model_a, b=model_b, winner" in result.stderr


def test_split_shows_each_part_in_every_format():
    split, parts = ("rank", VOTES, "--split", "category", "--format"), ["code", "math", "writing"]
    document = json.loads(run(*split, "json").stdout)
    assert list(document["parts"]) == parts
    assert sum(part["events"] for part in document["parts"].values()) == document["events"] == 600
    rows = list(csv.DictReader(io.StringIO(run(*split, "csv").stdout)))
    assert [row["part"] for row in rows[::12]] == ["", *parts]
    assert "category = math" in run(*split, "table").stdout


def test_the_report_on_voters_leads_with_the_one_who_always_picks_the_first():
    assert run("rank", VOTES, "--voters").stdout.splitlines()[2].startswith("v13")


def test_load_says_what_it_added(tmp_path):
    load = ("load", VOTES, "--board", "votes", "--store", tmp_path / "store.db")
    assert "added 600 rows" in run(*load).stderr
    assert "added 0 rows" in run(*load).stderr


def test_standard_input_in_an_ascii_locale_imports_only_what_it_needs():
    stdin = gzip.compress("winner,loser\né\x1b[2J,elm\n".encode())
    locale = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    result = process("rank", "-", stdin=stdin, flags=["-Ximporttime"], **locale)
    assert rb"\xe9\x1b[2J" in result.stdout
    imported = {line.split()[-1] for line in result.stderr.decode().splitlines()}
    assert "polars" in imported
    assert not imported & {"pandas", "pyarrow", "matplotlib", "fastexcel", "dateutil"}
    assert "chardet" not in imported


@pytest.mark.parametrize(
    ("stdin", "message"),
    [(b"a,b,winner\nx,y,\x1bz\n", rb"line 2: winner '\x1bz'"), (b"a,b,winner\n", b"no results")],
)
def test_an_error_is_a_message_and_not_a_traceback(stdin, message):
    result = process("rank", "-", stdin=stdin)
    assert (result.returncode, result.stdout) == (1, b"")
    assert message in result.stderr
    assert b"Traceback" not in result.stderr


def test_compare_gives_the_odds_and_json_the_figures():
    said = run("compare", VOTES, "ember-pro", "harbor-2").stdout
    found = json.loads(run("compare", VOTES, "harbor-2", "ember-pro", "--format", "json").stdout)
    assert f"ember-pro wins {found['p_loss']:.0%}, a tie {found['p_tie']:.0%}" in said
    assert found["p_better"] < 0.01


def test_fragility_is_in_the_table_and_the_document():
    found = json.loads(run("rank", VOTES, "--top", 3, "--fragility", "--format", "json").stdout)
    events, leaves = found["fragility"]["events"], found["fragility"]["leaves"]
    said = run("rank", VOTES, "--top", 3, "--fragility").stdout
    assert f"Without {events} of the events, {leaves} leaves the top 3" in said


def test_a_repeated_where_matches_either_value():
    def events(*values):
        flags = [word for value in values for word in ("--where", f"category={value}")]
        return json.loads(run("rank", VOTES, *flags, "--format", "json").stdout)["events"]

    assert events("code", "math") == events("code") + events("math")


def test_help_imports_no_numerics():
    imported = process("--help", stdin=b"", flags=["-X", "importtime"]).stderr.decode().split()
    assert "typer" in imported
    assert not {"numpy", "polars", "numba"} & set(imported)
