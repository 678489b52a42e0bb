import json
import shutil
import warnings
from html.parser import HTMLParser
from pathlib import Path

import pytest
import torch

import transfer_lib as tl
from tests import tiny
from tests.desk import NAMES, files, invoke, model, write_photos
from transfer_lib.auditing.search import Search
from transfer_lib.evaluation.defences import DEFENCES

AUDIT = [
    "audit", "--model", "nets.py:build", "--weights", "a.safetensors", "--data", "photos",
    "--surrogate", "nets.py:public", "--budget", "5", "--out", "out",
]  # fmt: skip
QUICK = {"surrogates": "nets.py:public", "budget": 5, "eps": ["16/255"]}
RADII = ["2/255", "8/255", "12/255", "32/255"]


def load(letter):
    return tl.load_model("nets.py:build", weights=f"{letter}.safetensors", name=letter)


@pytest.fixture(scope="module")
def audited(furnished, tmp_path_factory):
    folder = shutil.copytree(furnished, tmp_path_factory.mktemp("audit") / "desk")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        write_photos(folder / "many", 36)
        (folder / "many" / "<script>.txt").touch()
        victim, options = load("a"), QUICK | {"eps": RADII, "backbone": load("b")}
        with pytest.warns(UserWarning, match="Not read as images|not seem to be fine-tuned"):
            return tl.audit(victim, "many", "out", **options), victim


def test_every_fall_is_a_stored_image_within_its_eps_that_fools_the_model(audited):
    result, victim = audited
    run, falls = tl.open_run(result.folder), result.outcomes.dropna()
    assert {"another-backbone", "same-backbone", "white-box"} <= set(falls["attacker"])
    for (folder, defence), rows in falls.groupby(["folder", "defence"]):
        attacked = run.adversarial(folder).load(rows["row"].tolist())
        clean = run.clean().load(rows["image"].tolist())
        before, after = (
            tl.predict(victim, DEFENCES[defence](x)).argmax(1) for x in (clean, attacked)
        )
        assert (attacked - clean).abs().max() <= rows["eps"].min() + 1e-6
        assert before.tolist() == rows["label"].tolist()
        assert after.tolist() == rows["prediction"].tolist()
        assert (after != before).all()


def test_rates_rise_with_eps_and_knowledge_and_each_defence_has_its_own_baseline(audited):
    result, victim = audited
    clean = tl.open_run(result.folder).clean()
    for defence, rates in result.rates.groupby("defence"):
        counts = torch.tensor(rates["count"].to_numpy()).view(4, 4)  # attackers by eps
        assert (counts.diff(dim=0) >= 0).all()
        assert (counts.diff(dim=1) >= 0).all()
        right = tl.predict(victim, DEFENCES[defence](clean.images)).argmax(1) == clean.labels
        assert set(rates["total"]) == {int(right.sum())} == {int(counts[-1, -1])}
    assert result.exposure("same-backbone")["rate"] > result.exposure("noise")["rate"] + 0.5
    fooled = [each["fooled"][-5]["count"] for each in result.report["classes"]]
    assert sum(fooled) == result.exposure()["count"]


def test_a_photo_fooled_behind_every_defence_gets_no_larger_eps(audited):
    result, _ = audited
    run, outcomes = tl.open_run(result.folder), result.outcomes
    right = outcomes[outcomes["clean_prediction"] == outcomes["label"]]
    last_fall = right.fillna({"eps": 1}).groupby(["attacker", "file"])["eps"].max()
    spared = 0
    for each in result.report["attacks"]:
        names = run.adversarial(each["folder"]).ids
        spared += len(run.clean()) - len(names)
        if each["attacker"] in ("same-backbone", "white-box"):  # the others search downwards too
            assert all(each["eps"] <= last_fall[each["attacker"], name] for name in names)
    assert spared > 100


def test_surrogates_are_fitted_on_photos_that_are_not_audited(audited):
    report = audited[0].report
    assert (report["data"]["count"], report["data"]["fitted_on"]) == (24, 12)
    (surrogate,) = report["attackers"][1]["surrogates"]
    assert "fitted head" in surrogate["name"]
    assert surrogate["accuracy"] > 0.5
    assert "nrdm+dim+mi (label-free)" in {each["attack"] for each in report["attacks"]}


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.links, self.text = set(), [], ""
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_the_report_needs_no_other_file_and_names_stay_text(audited):
    result, _ = audited
    page = Page(result.folder / "report.html")
    assert len(page.links) == 2 + 6 * 3
    assert all(link.startswith("data:image/png") for link in page.links)
    assert not page.tags & {"b", "i", "script"}
    assert all(each in page.text for each in (*NAMES, "<script>.txt", "proves no robustness"))
    tables = (result.folder / "report.html").read_text().split("<table>")
    assert [each.count(' title="') for each in tables[1:4]] == [4 * 4, 4 * 4 * 4, 3 * 4]
    assert json.loads((result.folder / "report.json").read_text()) == result.report
    assert ",=" not in (result.folder / "outcomes.csv").read_text()


def test_fail_above_sets_the_exit_status_and_a_second_run_computes_nothing(desk, monkeypatch):
    audit = [*AUDIT, "--backbone", model("b")]
    printed = invoke(*audit, "--eps", "32/255")
    assert "12 photos should take about" in printed
    before, rate = files("out"), json.loads(Path("out/report.json").read_text())["headline"]["rate"]
    for work in ("runner.attack_shard", "answers.answer_shard"):
        monkeypatch.delattr(f"transfer_lib.runs.{work}")
    assert "Failed" in invoke(*audit, "--eps", "32/255", "--fail-above", rate - 0.01, status=3)
    assert "Passed" in invoke(*audit, "--eps", "32/255", "--fail-above", rate)
    assert "differs in eps" in invoke(*audit, "--eps", "8/255", status=1)
    assert files("out") == before


def test_an_interrupted_audit_resumes_to_the_same_files(desk, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        calls = iter([Search._try, Search._try, interrupt])
        patch.setattr(Search, "_try", lambda *arguments: next(calls)(*arguments))
        invoke(*AUDIT, "--eps", "16/255", status=130)
    invoke(*AUDIT, "--eps", "16/255")
    invoke(*AUDIT[:-1], "whole", "--eps", "16/255")
    assert files("out") == files("whole")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["--fail-above", "30"], "such as 0.3 or 30%"),
        (["--fail-above", "0.3", "--fail-for", "same-backbone"], "needs --backbone"),
        (["--eps", "8"], "write 8/255"),
        (["--mean", "red"], "takes numbers"),
        (["--classes", "swapped.txt"], "numbers its classes otherwise"),
        (["--classes", "more.txt"], "has 3 outputs"),
        (["--fit-data", "photos"], "in --fit-data too"),
        (["--count", "3"], "too few photos"),
        (["--fit-data", "one", "--no-check-labels"], "two classes or more"),
        (["--data", "broken"], "a.jpg (cannot identify"),
        (["--device", "xpu"], "cannot use the device"),
        (["--weights", "mine.py"], "not a plain state dict"),
    ],
)
def test_a_mistake_is_a_message_before_any_attack(desk, arguments, cause):
    first, second, third = sorted(NAMES)
    write_photos(desk / "one", 1, seed=1)
    (shutil.copytree("photos", desk / "broken") / third / "a.jpg").write_text("text")
    Path("swapped.txt").write_text(f"{second}\n{first}\n{third}\n")
    Path("more.txt").write_text(
        f"{first}\n{second}\nx\n{third}\n".replace(f"x\n{third}", f"{third}\nx")
    )
    assert cause in invoke(*AUDIT, *arguments, status=1)
    assert not Path("out/adversarial").exists()


def test_an_attack_without_a_gradient_cannot_pass_the_gate(desk):
    dead = "def dead():\n    net = public()\n    net.conv1.weight.data.zero_()\n    return net\n"
    Path("nets.py").write_text(Path("nets.py").read_text() + dead)
    arguments = [each.replace(":public", ":dead") for each in AUDIT]
    with warnings.catch_warnings(action="ignore"):
        assert "shows nothing" in invoke(
            *arguments, "--eps", "4/255", "--fail-above", 0.9, status=1
        )
    assert all(each in Path("out/report.html").read_text() for each in ("was zero", "only 33%"))


def test_a_model_s_own_class_names_give_the_order(desk):
    victim = load("a")
    victim.network.fc.weight.data = victim.network.fc.weight.data.flip(0)
    victim.network.fc.bias.data = victim.network.fc.bias.data.flip(0)
    victim.classes = sorted(NAMES, reverse=True)
    write_photos(desk / "others", 9, seed=1)
    report = tl.audit(victim, "photos", "out", fit_data="others", **QUICK).report
    assert (report["clean"][0]["rate"], report["data"]["count"]) == (1, 18)
    assert report["attackers"][1]["surrogates"][0]["accuracy"] > 0.8


def test_an_onnx_model_on_unlabelled_photos_says_what_was_not_run(desk):
    data = tl.load_images("photos")
    with_softmax = torch.nn.Sequential(load("a").network, torch.nn.Softmax(1)).eval()
    torch.onnx.export(with_softmax, (data.images[:1],), "a.onnx", verbose=False)
    options = QUICK | {"surrogates": load("b"), "eps": "48/255"}
    result = tl.audit("a.onnx", tl.ImageSet(data.ids, data.read), "out", **options)
    report = result.report
    assert result.outcomes["confidence"].max() > 0.6  # a second softmax could give at most 0.58
    assert [each["ran"] for each in report["attackers"]] == [True, True, False, False]
    assert report["data"]["fitted_on"] == 0  # b knows the classes
    assert all(word in " ".join(report["notes"]) for word in ("ONNX", "no labels", "backbone"))


@pytest.mark.parametrize("name", list(DEFENCES)[1:])
def test_a_defence_changes_each_image_alone_stays_in_8_bits_and_passes_a_gradient(name):
    images = tiny.images(3, (37, 50)).requires_grad_()
    result = DEFENCES[name](images)
    assert 0.002 < (result - images).abs().mean() < 0.06
    assert torch.equal(result, (result * 255).round() / 255)
    assert tiny.agreement(DEFENCES[name](images[1:2]), result[1:2]) > 0.999
    assert torch.autograd.grad(result.sum(), images)[0].mean() == pytest.approx(1, abs=0.01)
