"""A ReLU whose forward pass is exact, and whose backward pass is another function's."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor

Derivative = Callable[[Tensor, Tensor], Tensor]  # from the gradient and the input


def relu_with(derivative: Derivative, inputs: Tensor) -> Tensor:
    output: Tensor = _Relu.apply(inputs, derivative)
    return output


class _Relu(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, derivative: Derivative) -> Tensor:
        context.derivative = derivative
        context.save_for_backward(inputs)
        return inputs.relu()

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None]:
        return context.derivative(gradient, *context.saved_tensors), None
