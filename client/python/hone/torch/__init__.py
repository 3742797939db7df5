"""`torch.compile(model, backend="hone")`: tuned convolutions and linear layers, for inference."""

from hone.torch.compiler import Options, backend

__all__ = ["Options", "backend"]
