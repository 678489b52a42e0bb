"""Whether bfloat16 attacks transfer as well as float32 ones: 100 photos, paired."""

import transfer_lib as tl
from benchmarks.report import report

SURROGATE = "resnet50.tv_in1k"
VICTIMS = [
    "inception_v3.tv_in1k",
    "efficientnet_b0.ra_in1k",
    "vit_small_patch16_224.augreg_in21k_ft_in1k",
    "resnet18.a1_in1k",
    "convnext_tiny.fb_in1k",
    "swin_tiny_patch4_window7_224.ms_in1k",
]


def main() -> None:
    data = tl.nips17(100)
    attacks = {
        precision: tl.attack("mi", SURROGATE, data, precision=precision)
        for precision in ("bfloat16", "float32")
    }
    results = tl.score(attacks, data, VICTIMS)
    table = results.compare("bfloat16", "float32").drop(columns="white_box")
    for precision in attacks:
        own = results.only([precision])
        table[precision] = [*own.table()["success"], *own.means()["success"]]
    report("precision", table)


if __name__ == "__main__":
    main()
