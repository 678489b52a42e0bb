"""An activation whose forward pass is exact, and whose backward pass is another function's."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Activation = Callable[[Tensor], Tensor]
Derivative = Callable[[Tensor, Tensor], Tensor]  # from the gradient and the input


def with_derivative(
    activation: Activation, derivative: Derivative, inputs: Tensor, in_place: bool = False
) -> Tensor:
    """`in_place` says that `activation` overwrites its input, on which a model may rely."""
    output: Tensor = _Activation.apply(inputs, activation, derivative, in_place)
    return output


class _Activation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, activation: Activation, derivative: Derivative, in_place: bool
    ) -> Tensor:
        context.derivative = derivative
        context.save_for_backward(inputs.clone() if in_place else inputs)
        if in_place:
            context.mark_dirty(inputs)
        return activation(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        return context.derivative(gradient, *context.saved_tensors), None, None, None
