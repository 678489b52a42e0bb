"""The augmentations that targeted generators train under."""

import torch
from torch import Tensor


def three_views(images: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Each image as it is, turned by random right angles, and cropped and recoloured."""
    from torchvision.transforms import v2  # it takes a second to import, and attacks never need it

    height, width = images.shape[2:]
    quarters = torch.randint(4, (len(images),)) * (1 if height == width else 2)
    turned = [each.rot90(int(count), (1, 2)) for each, count in zip(images, quarters, strict=True)]
    recolour = v2.Compose(
        [v2.RandomApply([v2.ColorJitter(0.8, 0.8, 0.8, 0.2)], 0.8), v2.RandomGrayscale(0.2)]
    )
    changed = [recolour(each) for each in random_crops(images, (height, width), least=0.08)]
    return images, torch.stack(turned), torch.stack(changed)


def random_crops(images: Tensor, size: tuple[int, int], least: float) -> Tensor:
    """From each image a part of at least that share of its area, mirrored at random."""
    from torchvision.transforms import v2

    cut = v2.Compose([v2.RandomResizedCrop(size, (least, 1)), v2.RandomHorizontalFlip()])
    return torch.stack([cut(each) for each in images]).clamp(0, 1)
