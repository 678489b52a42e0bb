"""Ways to watch what torch does while an attack runs."""

import weakref

import torch
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves


def tensors_in(*trees):
    return [leaf for leaf in tree_leaves(trees) if isinstance(leaf, torch.Tensor)]


class PeakMemory(TorchDispatchMode):
    """The most bytes that tensors made inside it held at one time."""

    def __init__(self):
        super().__init__()
        self.peak = self._held = 0
        self._seen = weakref.WeakSet()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        result = operation(*args, **(kwargs or {}))
        self._seen.update(each.untyped_storage() for each in tensors_in(args) if not each.is_mkldnn)
        for tensor in tensors_in(result):
            if not tensor.is_mkldnn and (storage := tensor.untyped_storage()) not in self._seen:
                self._seen.add(storage)
                self._add(storage.nbytes())
                weakref.finalize(storage, self._add, -storage.nbytes())
        return result

    def _add(self, size):
        self._held += size
        self.peak = max(self.peak, self._held)


class Operations(TorchDispatchMode):
    """The names of the operations that ran, and of those that mixed devices."""

    def __init__(self):
        super().__init__()
        self.names, self.mixed = set(), set()

    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        name = operation.overloadpacket.__name__
        self.names.add(name)
        if len({each.device for each in tensors_in(args, kwargs) if each.ndim}) > 1:
            self.mixed.add(name)
        return operation(*args, **(kwargs or {}))
