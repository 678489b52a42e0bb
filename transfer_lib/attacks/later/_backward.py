"""An activation whose forward pass is exact, and whose backward pass is another function's."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Derivative = Callable[[Tensor, Tensor], Tensor]  # from the gradient and the input


def with_derivative(
    activation: Callable[[Tensor], Tensor], derivative: Derivative, inputs: Tensor
) -> Tensor:
    """`activation` must not work in place."""
    output: Tensor = _Activation.apply(inputs, activation, derivative)
    return output


class _Activation(torch.autograd.Function):
    @staticmethod
    def forward(
        context: Any, inputs: Tensor, activation: Callable[[Tensor], Tensor], derivative: Derivative
    ) -> Tensor:
        context.derivative = derivative
        context.save_for_backward(inputs)
        return activation(inputs)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.derivative(gradient, *context.saved_tensors), None, None
