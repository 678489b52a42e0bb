"""Chapter 5.3's stored charts: what draws each, and from which study."""

from transfer_lib.figures.task_scores import FOOLED, charted, dots, matrix

_TASKS = {
    "classification": "accuracy",
    "detection": "mAP@0.5",
    "segmentation": "mIoU",
    "retrieval": "recall@1",
}

CHARTS = {
    "matrix": charted("across", matrix, _TASKS),
    "from-images": charted("motion", dots, "from images", "fooled", FOOLED),
}
