"""Pictures of the measures of survey section 2.3."""

import numpy as np
import pandas as pd
import seaborn
from matplotlib.figure import Figure
from matplotlib.ticker import NullLocator

from transfer_lib.evaluation.metrics import events
from transfer_lib.evaluation.results import Results
from transfer_lib.figures.rates import bars
from transfer_lib.figures.style import FAMILIES, drawn, family, short_name

DEFINITIONS = {
    "asr": "Error rate (Table 1)\nof all photos",
    "fooling_rate": "Fooling rate (2.3)\nof those that fool the surrogate",
    "formal_rate": "Changed answers (Eq 1)\nof those changed on the surrogate",
    "success": "Success (our headline)\nof those right when clean",
}


@drawn
def denominators(results: Results) -> Figure:
    """For one attack and victim, which photos each definition counts, and which as fooled."""
    states = [events(results.outcomes, rate) for rate in DEFINITIONS]
    figure = Figure((10, 3.1))
    axes = figure.subplots()
    labels = [
        f"{title}: {state['hit'].sum()} / {state['counted'].sum()}"
        for title, state in zip(DEFINITIONS.values(), states, strict=True)
    ]
    seaborn.heatmap(
        pd.DataFrame([state.sum(axis=1) for state in states]), vmin=-0.5, vmax=2.5, linewidths=2,
        cmap=["#F4F4F4", "#9DC3E0", "#C00000"], yticklabels=labels, ax=axes,
        cbar_kws={"ticks": [0, 1, 2], "format": lambda n, _: ("left out", "held", "fooled")[n]},
    )  # fmt: skip
    axes.set_xlabel("Photo")
    axes.tick_params(length=0, rotation=0, labelsize=9)
    return figure


@drawn
def definitions(results: Results) -> Figure:
    """The same outcomes under each definition of success."""
    figure = Figure((11, 1.5 + 0.36 * len(results.records)))
    panels = figure.subplots(1, len(DEFINITIONS), sharey=True)
    colours = [FAMILIES[family(record)] for record in results.records.values()]
    for axes, (rate, title) in zip(panels, DEFINITIONS.items(), strict=True):
        means = results.means(rate)
        bars(axes, means, rate, means["attack"], color=colours)
        axes.set_title(title, size=9.5)
        axes.set(xlim=(0, 100))
    panels[0].invert_yaxis()
    figure.supxlabel("Percent (mean over unseen victims, 95% interval)", fontsize=10)
    return figure


@drawn
def ranks(results: Results) -> Figure:
    """How far down the victims' lists the true class fell."""
    figure = Figure((7.5, 3.8))
    axes = figure.subplots()
    depths = np.unique(np.geomspace(1, 1000, 80).round())
    for name, record in results.records.items():
        rows = results.only([name]).outcomes
        rank = rows["rank"][~rows["white_box"] & events(rows, "success")["counted"]].to_numpy()
        shares = 100 * (rank > depths[:, None]).mean(1)
        axes.plot(depths, shares, label=name, color=FAMILIES[family(record)], linewidth=2)
    axes.set(xscale="log", xlabel="k", ylim=(0, 100), xlim=(1, 1000))
    axes.set_xticks([1, 5, 10, 100, 1000], ["1", "5", "10", "100", "1,000"])
    axes.xaxis.set_minor_locator(NullLocator())
    axes.set_ylabel("True class outside the top k, %\n(unseen victims, right when clean)")
    axes.legend()
    return figure


def alpha_table(results: Results) -> pd.DataFrame:
    """From one method run on several surrogates: a row for each ordered pair of them."""
    table = results.table().set_index(["attack", "victim"])
    attack_on = {record["surrogates"][0]["name"]: name for name, record in results.records.items()}
    rows = [
        {"surrogate": short_name(surrogate), "victim": short_name(victim)}
        | dict(table.loc[(attack, victim), ["success", "alpha2"]])
        | {"alpha1": results.alpha1(attack, white_box).value}
        for surrogate, attack in attack_on.items()
        for victim, white_box in attack_on.items()
        if victim != surrogate
    ]
    return pd.DataFrame(rows)


@drawn
def alphas(results: Results) -> Figure:
    """Alpha-1 and alpha-2 against success, with a point for each surrogate and victim."""
    table = alpha_table(results).assign(success=lambda rows: 100 * rows["success"])
    figure = Figure((9.5, 3.6))
    left, right = figure.subplots(1, 2, sharey=True)
    for axes, column in ((left, "alpha1"), (right, "alpha2")):
        seaborn.scatterplot(
            table, x=column, y="success", hue="victim", style="surrogate", s=70, ax=axes,
            palette="Dark2", hue_order=table["surrogate"].unique(), legend=axes is right,
        )  # fmt: skip
    left.set(xlabel="Alpha-1: how far the victim's logits move", ylabel="Success, %", ylim=(0, 100))
    right.set(xlabel="Alpha-2: how well the two moves align")
    seaborn.move_legend(right, "center left", bbox_to_anchor=(1, 0.5))
    return figure
