import csv
import json
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import transfer_lib as tl
from tests.desk import files, invoke, model
from transfer_lib.runs import answers, runner

GRID = ["--surrogate", model("a"), "--data", "photos", "--out", "out", "--budget", "2"]
YAML = """\
plugins: mine.py
methods: [mi, {method: jitter+mi, name: mine, decay: 0.5}]
surrogates:
  - &a {model: "nets.py:build", weights: a.safetensors, name: a}
victims: [*a, "nets.py:build weights=b.safetensors name=b"]
data: photos
out: out
eps: [8/255, 16/255]
budgets: 2
seeds: [0, 1]
"""


def load(letter, name=None):
    return tl.load_model("nets.py:build", weights=f"{letter}.safetensors", name=name or letter)


@pytest.fixture
def done(monkeypatch):
    """The tasks that workers do: each attack's method, and each asked model's name."""
    seen, attack, answer = [], runner.attack_shard, answers.answer_shard
    monkeypatch.setattr(runner, "attack_shard", lambda *a: seen.append(a[3][0].name) or attack(*a))
    monkeypatch.setattr(answers, "answer_shard", lambda *a: seen.append(a[3].name) or answer(*a))
    return seen


def test_the_tables_are_those_of_attack_and_score(desk):
    a, b, c = map(load, "abc")
    data, methods = tl.load_images("photos"), ["noise", "dim+mi"]
    found = tl.benchmark(methods, [a], [a, b, c], data, "out", budgets=3)
    direct = tl.score({m: tl.attack(m, a, data, budget=3) for m in methods}, data, [a, b, c])
    same = [
        "victim",
        "white_box",
        "success",
        "success_low",
        "noise",
        "fooling_rate",
        "passes",
        "l2",
    ]
    pd.testing.assert_frame_equal(found.table[same], direct.table()[same])
    same = ["success", "success_low", "success_high", "victims"]
    pd.testing.assert_frame_equal(found.means[same], direct.means()[same])
    paired, gains = direct.compare("dim+mi", "noise"), ["gain", "gain_low", "p_value"]
    ours = pd.concat([found.table[3:], found.means[1:]], ignore_index=True)
    pd.testing.assert_frame_equal(ours[gains], paired[gains])
    assert paired["gain"].iloc[-1] > 0

    run = tl.open_run("out")
    assert run.results().table()["success"].tolist() == found.table["success"].tolist()
    assert run.clean().ids == run.adversarial(run.attacks[1]).ids == data.ids
    assert found.outcomes["file"].tolist() == list(data.ids) * 6


def test_a_second_seed_that_changes_nothing_adds_no_certainty(desk):
    a, b = load("a"), load("b")
    found = tl.benchmark(["noise", "fgsm"], a, b, "photos", "out", seeds=[0, 1, 2, 3], eps=0.08)
    row = found.table.iloc[1]
    assert 0 < row["success"] < 1
    assert row["success_total"] == 4 * 18
    assert (
        row["success_high"] - row["success_low"]
        > 3 * (row["success"] * (1 - row["success"]) / 18) ** 0.5
    )


def test_only_what_is_new_is_computed(desk, done):
    grid = ["benchmark", *GRID, "--plugin", "mine.py", "--method", "jitter", "--victim", model("b")]
    invoke(*grid)
    before, done[:] = files("out"), []
    invoke(*grid)
    assert (done, files("out")) == ([], before)

    invoke(*(grid := [*grid, "--victim", model("c")]))
    assert done == ["c"] * 3  # the clean images, the control and the attack
    done.clear()
    more = 'TWICE = tl.Method("twice", (Jitter(), tl.Schedule(steps=2)))\n'
    Path("mine.py").write_text(Path("mine.py").read_text() + more)
    invoke(*(grid := [*grid, "--method", "twice+mi"]))
    assert done == ["twice+mi", "b", "c", "a"]

    done.clear()
    Path("mine.py").write_text(Path("mine.py").read_text().replace("0.05", "0.06"))
    assert "Computed 2 of 2" in invoke(*grid)
    assert len(list(Path("out/scores").iterdir())) == 4  # the earlier code's results are kept


def test_a_yaml_file_is_read_from_its_own_folder_and_flags_replace_its_keys(desk, monkeypatch):
    Path("grid.yaml").write_text(YAML)
    monkeypatch.chdir(desk.parent)
    printed = invoke("benchmark", "desk/grid.yaml", "--eps", "4/255")
    table = pd.read_csv(desk / "out/table.csv")
    assert table["method"].tolist() == ["mi", "mi", "mine", "mine"]
    assert table["white_box"].tolist() == [True, False] * 2
    assert "eps 4/255, budget 2 passes, 18 images, 2 seeds" in printed
    record = next(desk.glob("out/scores/mine*/record.json"))
    assert json.loads(record.read_text())["settings"] == {"decay": 0.5}


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("seeds", "seed", "Did you mean 'seeds'"),
        ("8/255,", "8,", "write 8/255"),
        ("8/255,", "16/255,", "twice"),
        ("budgets: 2", "budgets: many", "A budget is"),
        ("decay", "decai", "Did you mean 'decay'"),
        ("[mi,", "[pna,", "needs a ViT"),
        ("[mi,", "[7,", "A method is a name"),
        ("out: out", "out: [out]", "must be text"),
        ("out: out", "", "Give --out"),
        ("out: out", "out: out\nbaseline: ni", "Unknown baseline"),
        ("methods: [", "methods: [[", "Cannot read grid.yaml"),
        ("plugins: mine.py", "plugins: nets.py", "defines no method"),
    ],
)
def test_a_mistake_in_the_file_is_a_message_before_any_work(desk, done, old, new, cause):
    Path("grid.yaml").write_text(YAML.replace(old, new))
    assert cause in invoke("benchmark", "grid.yaml", status=1)
    assert done == []


def test_a_fault_in_the_user_s_code_names_its_line(desk):
    Path("mine.py").write_text(Path("mine.py").read_text().replace("STRENGTH *", "STRENGHT *"))
    grid = [*GRID, "--plugin", "mine.py", "--method", "jitter", "--victim", model("b")]
    assert "mine.py, line 11: NameError" in invoke("benchmark", *grid, status=1)


def test_a_method_runs_on_the_surrogates_that_suit_it_and_the_rest_are_named(desk):
    a, b, c = map(load, "abc")
    with pytest.warns(UserWarning, match="svre is left out on a:"):
        found = tl.benchmark(
            ["svre", "mi"], [a, [a, b]], [b, c], "photos", "out", budgets=4, targeted=True
        )
    assert found.means[["surrogate", "method", "victims"]].values.tolist() == [
        ["a", "mi", 2], ["a + b", "svre", 1], ["a + b", "mi", 1],
    ]  # fmt: skip
    assert (found.outcomes["target"] == (found.outcomes["label"] + 1) % 3).all()


def test_a_method_that_cannot_fit_is_marked(desk):
    with pytest.warns(UserWarning, match="over_budget"):
        tl.benchmark(["mi", "naa"], load("a"), load("b"), "photos", "out", budgets=1)
    mi, naa = Path("out/table.md").read_text().splitlines()[4:6]
    assert ("†" in mi, "†" in naa) == (False, True)


def test_names_stay_text_in_every_table_and_the_latex_compiles(desk):
    names = ["=cmd|' /C calc'!A0", r"[x] \input{no} 50% a_b & $#^~ <b>é 猫 Я", "../../up", "NA"]
    victims = {name: load("b", name) for name in names}
    tl.benchmark(dict.fromkeys(names, "fgsm"), load("a", names[1]), victims, "photos", "out")
    assert {path.parent.parent.name for path in desk.parent.glob("**/up*")} == {"out"}
    for path in Path("out").rglob("*.csv"):
        cells = [cell for row in csv.reader(path.read_text().splitlines()) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "@"))]
    assert tl.open_run("out").results().table()["victim"].tolist() == names * 4

    lines = Path("out/table.md").read_text().splitlines()
    assert len({line.replace(r"\|", "").count("|") for line in lines if line.startswith("|")}) == 1
    assert "<b>" not in "".join(lines)

    Path("paper.tex").write_text(
        r"\documentclass{article}\usepackage[T1]{fontenc}\usepackage{lmodern,booktabs,graphicx}"
        r"\begin{document}\input{out/table.tex}\end{document}"
    )
    subprocess.run(["pdflatex", "-halt-on-error", "paper"], check=True, stdin=subprocess.DEVNULL)
    text = subprocess.check_output(["pdftotext", "-layout", "paper.pdf", "-"], text=True)
    assert all(each in text for each in (r"[x] \input{no} 50% a_b & $#", "<b>é", "=cmd|"))
