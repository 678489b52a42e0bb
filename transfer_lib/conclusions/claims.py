"""What the survey claims, in our words, and what each claim is held against."""

from collections.abc import Callable

import pandas as pd

from transfer_lib.conclusions.evidence import (
    Beats,
    Buries,
    Harms,
    PointAbove,
    RateAbove,
    Untested,
    Verdict,
    WorksWhiteBox,
)
from transfer_lib.pipeline.report import Report

Claims = dict[str, Callable[[Report], Verdict]]

_SHOWN = Untested("Shown, but with no test")
_ON_THE_LARGER = ("1", "4", "5.2", "5.3")  # the sections whose chapters show that profile

# By the place in a chapter that shows the evidence.
_CLAIMS: dict[str, Claims] = {
    "1-introduction#is-it-more-than-noise": {
        "Examples made on one model fool others": Beats("mi", "noise"),
        "Some architectures are harder to reach than others": RateAbove(
            "mi", "mi", ("inception_v3", "vit_small")
        ),
    },
    "3.1-inputs#at-equal-cost": {
        "Random resizing and padding helps": Beats("dim", "ifgsm"),
        "Harsher resizing helps more": Beats("rdi", "dim"),
        "Several strengths of it help more still": Beats("dem", "rdi"),
        "Translation invariance helps": Beats("tim", "ifgsm"),
        "Scaled copies help": Beats("sim", "ifgsm"),
        "Joined views beat one method alone": Beats("dim+tim+sim+ni", "ni"),
        "Scaled copies, mixed with other photos, help": Beats("admix", "mi"),
        "Rendering on objects is a stronger view than resizing": Beats("odi", "dim"),
        "Integrated gradients help": Beats("taig", "ifgsm"),
        "A random path helps them": Beats("taig", "taig-straight"),
        "A learned transformation helps": Beats("atta", "mi"),
        "A regional pattern needs no gradient of the photo": Beats("rhp-universal", "noise"),
    },
    "3.2-optimisers#at-equal-cost": {
        "Momentum helps": Beats("mi", "ifgsm"),
        "Looking ahead helps more": Beats("ni", "mi"),
        "Variance tuning helps": Beats("vmi", "mi"),
        "Gradient relevance improves on that": Beats("gra", "vmi"),
        "Less variance helps an ensemble": Beats("svre", "ens+mi"),
        "Flat peaks transfer better": Beats("rap", "ifgsm"),
        "Integrated gradients help momentum": Beats("mig", "mi"),
    },
    "3.2-optimisers#when-the-gradient-dies-poincare": {
        "A targeted cross-entropy's gradient vanishes": PointAbove(
            "vanishing", "gradient", ("cross-entropy", "min"), ("cross-entropy", "max"), ".2g"
        ),
        "The Poincaré distance aims better": Beats("poincare", "targeted-ce"),
    },
    "3.3-losses#which-of-them-aims-best": {
        "With a triplet loss, it aims better": Beats("potrip", "targeted-ce"),
        "The logit loss aims better": Beats("targeted-logit", "targeted-ce"),
        "Relative cross-entropy buries the label deeper": Buries("rce", "ifgsm"),
    },
    "3.3-losses#finding-targeted-transfer-needs-many-steps": {
        "More steps raise the target's rank": PointAbove(
            "many_steps", "rank", ("logit", "min"), ("logit", "max"), ".0f"
        ),
    },
    "3.3-losses#losses-over-many-models": {
        "Meta-learning helps": Beats("llta", "ifgsm"),
        "A Bayesian surrogate helps": Beats("bayes", "ifgsm"),
        "A light ensemble of robust models helps": Beats("lea2", "ifgsm"),
        "Ordinary models are weak at high frequencies": PointAbove(
            "frequencies", "success", ("standard", "high"), ("standard", "low")
        ),
        "Adaptive weights help an ensemble": Beats("adaea", "ens"),
    },
    "3.3-losses#a-loss-with-no-ball-genap": {
        "A generator's patches transfer between face models": Untested("No real face model"),
    },
    "3.3-losses#finding-regularisation-and-domain-transfer": {
        "Regularised features suit a new domain": PointAbove(
            "domains", "relative accuracy", ("weight decay", 0.01), ("plain", 0), "+z.0%"
        ),
    },
    "3.4-components#at-equal-cost": {
        "Distorting features helps": Beats("tap", "ifgsm"),
        "Refining an attack at a middle layer helps": Beats("ilap", "ifgsm"),
        "Disrupting every layer helps": Beats("fda", "ifgsm"),
        "Disrupting the important features helps": Beats("fia", "mi"),
        "Attribution finds them better": Beats("naa", "fia"),
        "Moving the attention map helps": Beats("ata", "ifgsm"),
        "Penalising interaction helps": Beats("ir", "ifgsm"),
        "Skip connections carry what transfers": Beats("sgm", "ifgsm"),
        "A linear backward pass helps": Beats("linbp", "ifgsm"),
        "A ViT's blocks make an ensemble": Beats("se", "ifgsm-from-vit"),
        "Refining their tokens helps": Beats("setr", "se"),
        "Skipping attention helps a ViT": Beats("pna", "ifgsm-from-vit"),
        "So does leaving out patches": Beats("patchout", "ifgsm-from-vit"),
        "An ensemble beats one model": Beats("ens", "ifgsm"),
        "Weights from SGD's path help": Beats("lgv", "ifgsm"),
        "Weights from the posterior help": Beats("csgld", "ifgsm"),
    },
    "3.4-components#imitate-the-targets-features": {
        "A class's feature distribution aims better than one guide": Beats("fdist_multi", "aa"),
    },
    "3.4-components#why-do-some-perturbations-transfer": {
        "Less interaction means more transfer": _SHOWN,
        "Victims often make the surrogate's mistake": _SHOWN,
    },
    "3.4-components#finding-batch-norm-and-early-stopping": {
        "Batch norm spoils a surrogate": PointAbove(
            "batch_norm", "success", ("without", "max"), ("with batch norm", "max")
        ),
        "Stopping its training early helps": PointAbove(
            "batch_norm", "success", ("with batch norm", "min"), ("with batch norm", "max")
        ),
    },
    "4.1-generators#what-each-loss-adds": {
        "One forward pass makes examples that transfer": Beats("gap", "noise"),
        "Generators transfer better than a loop": Beats("cda", "mi"),
        "The relativistic loss helps": Beats("cda", "cda-plain"),
        "A generator can learn on another domain": Beats("cda-textures", "noise"),
        "A loss on features helps": Beats("ltp", "cda-plain"),
        "Attention and diversity help": Beats("ada", "cda-plain"),
    },
    "4.1-generators#aiming-at-a-class": {
        "Matching the target's distribution aims better": Beats("ttp", "gap-targeted"),
        "Less discrepancy between models aims better": Beats("m3d", "gap-targeted"),
    },
    "4.1-generators#no-ball-at-all-diffattack": {
        "Diffusion models hide the change": Untested("No pretrained diffusion model"),
    },
    "4.2-conditional-generators#does-each-target-work": {
        "One generator can serve several targets": WorksWhiteBox("cgsp"),
    },
    "5.1-vision#detection": {
        "A generator's examples pass between detectors": Harms(
            "scenes", "hiding", "mAP@0.5", "uea"
        ),
        "Context helps between detectors": Harms(
            "scenes", "planning", "on target", "context, 3 helpers", "context, 0 helpers"
        ),
        "Shared training data helps": _SHOWN,
        "A larger eps transfers better": Harms(
            "scenes", "overlap", "mAP@0.5", "tog, 32/255", "tog, 4/255"
        ),
    },
    "5.1-vision#segmentation": {
        "Scaling helps between segmenters": Harms(
            "masks", "steps", "mIoU", "dynamic_scaling, 20 steps", "plain, 20 steps"
        ),
    },
    "5.1-vision#retrieval": {
        "Robustness to noise helps between hashing models": Harms(
            "search", "hashing", "target's rank", "nag", "nag, no noise"
        ),
        "Mis-ranking transfers": Harms("search", "re-identification", "mAP", "misrank"),
    },
    "5.1-vision#three-dimensions": {
        "An autoencoder helps between point networks": Harms(
            "clouds", "points", "fooled", "advpc, 0.1", "shifting, 0.1"
        ),
        "An ensemble helps a texture": Harms(
            "surfaces", "textures", "fooled", "adv_texture, ensemble", "adv_texture, one model"
        ),
    },
    "5.1-vision#faces": {
        "Edited attributes transfer better than pixels": Untested(
            "Drawn faces, and edits with no common bound"
        ),
    },
    "5.1-vision#video": {
        "Shifts in time help between video models": Harms(
            "motion", "video", "fooled", "tt", "ifgsm"
        ),
    },
    "5.2-language#what-governs-transfer": {
        "A chosen ensemble helps between text models": Harms(
            "sentences", "product: ensembles", "fooled", "genetic_ensemble", "pwws"
        ),
    },
    "5.2-language#make-your-own-surrogate-extract_transfer": {
        "Examples made on an extracted copy transfer": Harms(
            "extraction", "victim", "fooled", "labels alone"
        ),
    },
    "5.2-language#topic-models": {
        "An ensemble helps between topic models": Harms(
            "themes", "topics", "topic's rank", "ensemble, 0.1", "one model, 0.1"
        ),
    },
    "5.3-across-tasks#the-matrix": {
        "Distorted features harm another task": Harms("across", "detection", "mAP@0.5", "nrdm"),
        "So do flattened features": Harms("across", "detection", "mAP@0.5", "dr+mi+dim"),
    },
    "5.3-across-tasks#from-photos-to-video": {
        "Image models can attack video models": Harms("motion", "from images", "fooled", "i2v"),
        "Temporal cues help them": Harms(
            "motion", "from images", "fooled", "dynamic_cues+mi", "mi on a ViT"
        ),
    },
    "6-open-problems#how-far-from-perfect": {
        "A target is harder than a mistake": RateAbove("mi", "targeted-logit"),
    },
    "6-open-problems#which-model-should-you-attack": {
        "Sources that transfer knowledge transfer attacks": Untested(
            "Seen in a synthetic case alone"
        ),
    },
    "6-open-problems#victims-that-read": {
        "Vision-language models are harder to reach": Untested("A handful of photos"),
    },
    "6-open-problems#does-the-ranking-hold-still": {
        "The choice of victims changes the ranking": Untested("The photos change it as much"),
    },
}


def verdicts(report: Report, larger: Report) -> pd.DataFrame:
    """A row for each claim, judged on the profile that its chapter shows."""
    rows = []
    for place, claims in _CLAIMS.items():
        chapter, _, heading = place.partition("#")
        section = chapter.partition("-")[0]
        for claim, evidence in claims.items():
            verdict = evidence(larger if section.startswith(_ON_THE_LARGER) else report)
            rows.append((section, claim, *verdict, f"{chapter}.ipynb#{heading}"))
    return pd.DataFrame(rows, columns=["section", "claim", "verdict", "evidence", "link"])


def as_markdown(found: pd.DataFrame, *sections: str) -> str:
    rows = found[found["section"].str.startswith(sections)]
    table = {
        "Claim": rows["claim"],
        "Verdict": rows["verdict"].map(lambda word: word if "scale" in word else f"**{word}**"),
        "Evidence": rows["evidence"],
        "See": "[" + rows["section"] + "](" + rows["link"] + ")",
    }
    return pd.DataFrame(table).to_markdown(index=False)
