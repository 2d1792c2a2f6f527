"""How manifests expand, and how mistakes in them are reported."""

import itertools
import random

import pytest
import yaml

VARIABLES = """
variables:
  one: a b
  empty:
  many: [x, y]
  both: $many-$one
  yes: true
  range: {count: 2, from: 1}
  row:
    - {name: p, flags: [-a, -b]}
    - {name: q, flags: []}
"""
WORDS = {
    "$one": ["a b"],
    '"$one"c \'$one\' \\$one $$one ""': ["a bc", "$one", "$one", "$one", ""],
    "${one}c --n=$many": ["a bc", "--n=x", "--n=y"],
    "$many/$many $both": ["x/x", "y/y", "x-a b", "y-a b"],
    "$many$range": ["x1", "x2", "y1", "y2"],
    "--cap=$empty? --cap=$one?": ["--cap=a b"],
    "${yes?--on} ${empty?--off}": ["--on"],
    "$row ${row.flags}": ["p", "q", "-a", "-b"],
    "'|' *.jpg": ["|", "*.jpg"],
}


@pytest.mark.parametrize("words", WORDS)
def test_words(study, words):
    study.manifest(VARIABLES + yaml.safe_dump({"stages": {"a": f"echo {words}"}}))
    assert study.commands()["a"] == ["echo", *WORDS[words]]


def test_values_from_the_command_line_reach_programs_untouched(study):
    study.manifest(VARIABLES + "stages: {a: [printf, '<%s>', $one, $many, $row]}")
    value = 'it\'s "$many", `touch x`; $(touch y) > z *'
    assert study.run(f"one={value}", "many=1, 2", "row=q").stdout == f"<{value}><1><2><q>"
    assert {path.name for path in study.folder.iterdir()} == {"m.yaml", "work"}


@pytest.mark.parametrize("seed", range(8))
def test_a_stage_gathers_the_cells_that_agree_with_it(study, seed):
    draw = random.Random(seed)
    axes = {name: [f"{name}{i}" for i in range(draw.randint(1, 3))] for name in "abcd"}
    first, second = draw.sample("abcd", draw.randint(1, 4)), draw.sample("abcd", draw.randint(0, 3))
    stages = {
        "second": {"matrix": second, "run": "echo $first"},
        "first": {"matrix": first, "run": "true", "stdout": "out/" + "-".join(f"${a}" for a in first)},
    }
    study.manifest(yaml.safe_dump({"variables": axes, "stages": stages}, sort_keys=False))
    commands = study.commands()
    for cell in itertools.product(*(axes[a] for a in second)):
        held = {a: [value] for a, value in zip(second, cell, strict=True)}
        expected = ["out/" + "-".join(c) for c in itertools.product(*((axes | held)[a] for a in first))]
        assert commands[".".join(["second", *cell])] == ["echo", *expected]


def test_dependencies_follow_from_paths_in_any_order(study):
    study.manifest("""
        stages:
          whole: ls $work/sets
          inside: cat ./work/m/sets/a/result
          make: avocet stub -o $work/sets/a hello
    """)
    assert study.run().stdout == "a\nhello\n"


def test_targets(study):
    study.manifest("""
        variables: {n: [1, 2]}
        stages:
          a: {matrix: n, run: echo $n, stdout: $work/$n}
          b: cat $a
          c: echo c
        targets: {default: b, more: [b, c]}
    """)
    for targets, jobs in {
        "": "a.1 a.2 b",
        "more": "a.1 a.2 c b",
        "a.2 c": "a.2 c",
        "work/m/1": "a.1",
    }.items():
        assert list(study.jobs(*targets.split())) == jobs.split()
    assert not (study / "work").exists()


def test_extending_replaces_variables_and_stages(study):
    study.write("base/b.yaml", "variables: {x: 1, y: 2}\nstages: {a: echo $x $y, b: echo old}")
    study.manifest("extends: base/b.yaml\nvariables: {x: 3}\nstages: {b: echo $work}")
    assert study.run().stdout == "3 2\nwork/m\n"


def doubling(count):
    return "variables:\n  v0: xx\n" + "".join(f"  v{i + 1}: $v{i}-$v{i}\n" for i in range(count))


MISTAKES = {
    "section": ("stage: {a: echo}", 1, "did you mean 'stages'"),
    "key": ("stages:\n  a:\n    run: echo\n    output: x", 4, "did you mean 'outputs'"),
    "variable": ("variables: {seeds: 1}\nstages:\n  a: echo $sedes", 3, "did you mean 'seeds'"),
    "axis": ("variables: {seed: [1]}\nstages:\n  a:\n    matrix: [seeds]\n    run: echo", 4, "mean 'seed'"),
    "target": ("stages: {train: echo}\ntargets:\n  all: [trian]", 3, "did you mean 'train'"),
    "no stages": ("variables: {a: 1}", 1, "no stages"),
    "no command": ("stages:\n  a: {outputs: x}", 2, "needs either 'run"),
    "name clash": ("variables: {a: 1}\nstages: {a: echo}", 2, "names a variable already"),
    "redirection": ("stages:\n  a: echo x > y", 2, "no shell"),
    "two commands": ("stages:\n  a: |\n    echo x\n    echo y\n", 2, "one command"),
    "quote": ("stages:\n  a: echo 'x", 2, "never closed"),
    "dollar": ("stages:\n  a: echo $1", 2, "write $$"),
    "one output": (
        "variables: {n: [1, 2]}\nstages:\n  a: {matrix: n, run: echo, stdout: x}",
        3,
        "both write",
    ),
    "nested outputs": (
        "stages:\n  a: {run: echo, stdout: x/y}\n  b: {run: echo, outputs: x}",
        3,
        "both write",
    ),
    "work as output": ("stages:\n  a: avocet stub -o $work", 2, "cannot be an output"),
    "logs as output": ("stages:\n  a: avocet stub -o $work/logs", 2, "cannot be an output"),
    "work in input": ("stages:\n  a: {inputs: ., run: avocet stub -o $work/x}", 2, "holds the stage's own"),
    "circle of paths": ("stages:\n  a: {run: cat y, stdout: x}\n  b: {run: cat x, stdout: y}", 2, "itself"),
    "circle of stages": (
        "stages:\n  a: {run: cat $b, stdout: x}\n  b: {run: cat $a, stdout: y}",
        2,
        "itself",
    ),
    "circle of variables": ("variables: {a: $b, b: $a}\nstages: {s: echo $a}", 1, "itself"),
    "circle of files": ("extends: m.yaml", 1, "circle"),
    "absent input": ("stages:\n  a: echo\n  b: {inputs: absent.zip, run: echo}", 3, "absent.zip"),
    "undeclared output": ("stages:\n  a: touch $work/x", 2, "list it under 'outputs'"),
    "absent program": ("stages:\n  a: echo\n  b: no-such-program", 3, "must be on PATH"),
    "absent command": ("stages:\n  a: echo\n  b: avocet trian", 3, "no command 'trian'"),
    "wrong option": ("stages:\n  a: echo\n  b: avocet stub -o x --wrong", 3, "unknown option '--wrong'"),
    "absent weights": ("stages:\n  a: echo\n  b: avocet stub -o x --weights w.bin", 3, "w.bin: no such file"),
    "no gpu": ("stages:\n  a: echo\n  b: avocet stub -o x --device cuda", 3, "asks for a GPU"),
    "parts": ("stages:\n  a: {run: echo, parts: 2}", 2, "only avocet ingest"),
    "memory": ("stages:\n  a: {run: echo, memory: lots}", 2, "such as 500M"),
    "checksum": ("stages:\n  a: {download: u, checksum: abc, outputs: x}", 2, "sha256:HEX"),
    "jobs": ("variables: {a: {count: 999}, b: $a}\nstages: {s: {matrix: [a, b], run: x}}", 2, "100000 jobs"),
    "expansion": (doubling(60) + "stages: {s: echo $v60}", "", "expands to more than"),
}


@pytest.mark.parametrize("mistake", MISTAKES)
def test_a_mistake_is_reported_with_its_line_before_anything_runs(study, mistake):
    text, line, hint = MISTAKES[mistake]
    study.manifest(text)
    message = study.run(status=1).stderr
    assert f"m.yaml:{line}" in message and hint in message
    assert not list(study.folder.rglob("*.log"))


CALLS = {
    "data=x sedes=1": "did you mean 'seeds'",
    "data=x trian": "did you mean 'train'",
    "data=x seeds=two": "seeds must be a whole number",
    "data=x seeds=0": "seeds must be a whole number from 1",
    "data=x work=": "work must name one folder",
    "data=": "add data=...",
    "data=x seed=1,1": "holds '1' twice",
    "data=x loud=maybe": "loud must be true or false",
    "data=x memory=lots": "such as 500M",
    "data=--wrong": "unknown option '--wrong'",
    "data=x --detach": "--executor slurm",
}


@pytest.mark.parametrize("words", CALLS)
def test_a_wrong_call_has_status_2(study, words):
    study.manifest("""
        variables: {data: , seeds: 1, seed: {count: $seeds}, loud: no, memory: 1G}
        stages:
          train: {matrix: seed, memory: $memory, run: "avocet stub -o $work/$seed $data ${loud?-v}"}
    """)
    assert CALLS[words] in study.run(*words.split(), status=2).stderr


@pytest.mark.parametrize("stage", ["avocet stub -o x $data --wrong", "{run: echo $data, cores: $n}"])
def test_a_mistake_in_the_file_keeps_status_1_beside_a_typed_value(study, stage):
    study.manifest(f"variables: {{data: , n: many}}\nstages:\n  a: {stage}")
    assert "m.yaml:3" in study.run("data=wrong", status=1).stderr


def test_a_disk_that_is_plainly_too_small(study):
    study.manifest("stages: {a: {run: avocet stub -o $work/a x, disk: 900000T}}")
    assert "the outputs need at least" in study.run(status=1).stderr
    assert not (study / "work/m/a").exists()
