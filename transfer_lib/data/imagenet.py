"""ImageNet's 1,000 classes, as timm ships them."""

from functools import cache
from typing import Any


@cache
def _classes() -> Any:
    from timm.data import ImageNetInfo  # slow to import, and most folders never need it

    return ImageNetInfo()


def imagenet_name(index: int) -> str:
    """The short English name of a class, such as "bull mastiff" for 243."""
    return str(_classes().index_to_description(int(index))).split(",")[0]


def wordnet_ids() -> list[str]:
    return list(_classes().label_names())
