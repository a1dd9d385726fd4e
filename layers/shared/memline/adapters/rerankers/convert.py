"""Builds an 8-bit ONNX graph from the weights of a BERT classifier, with no need for torch."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, helper, numpy_helper, save_model
from safetensors.numpy import load_file

_LAYERS = 6
_HEADS = 12
_EPSILON = 1e-12
_FUSED = "com.microsoft"


class _Graph:
    def __init__(self, weights: dict[str, Any]) -> None:
        self._weights = weights
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def constant(self, values: Any) -> str:
        self.constants.append(numpy_helper.from_array(np.asarray(values), f"constant{len(self.constants)}"))
        return self.constants[-1].name

    def stored(self, *names: str) -> list[str]:
        return [self.constant(self._weights[name]) for name in names]

    def node(self, operator: str, inputs: list[str], *, outputs: int = 1, **attributes: Any) -> str:
        names = [f"value{len(self.nodes)}.{n}" for n in range(outputs)]
        self.nodes.append(helper.make_node(operator, inputs, names, **attributes))
        return names[0]

    def linear(self, value: str, *layers: str) -> str:
        """Apply the layers side by side, with 8-bit weights and a scale for each column."""
        matrix = np.concatenate([self._weights[f"{layer}.weight"] for layer in layers]).T
        bias = np.concatenate([self._weights[f"{layer}.bias"] for layer in layers])
        # Seven bits, because processors without VNNI overflow on eight.
        scale = np.abs(matrix).max(axis=0) / 63
        rounded = np.ascontiguousarray(np.round(matrix / scale).astype(np.int8))
        inputs = [value, self.constant(rounded), self.constant(scale), "", self.constant(bias)]
        return self.node("DynamicQuantizeMatMul", inputs, domain=_FUSED)

    def add_and_norm(self, value: str, skipped: str, block: str) -> str:
        norm = self.stored(f"{block}.LayerNorm.weight", f"{block}.LayerNorm.bias")
        inputs = [self.linear(value, f"{block}.dense"), skipped, *norm]
        return self.node("SkipLayerNormalization", inputs, domain=_FUSED, epsilon=_EPSILON)

    def layer(self, hidden: str, name: str) -> str:
        parts = [self.linear(hidden, f"{name}.attention.self.{part}") for part in ("query", "key", "value")]
        attended = self.node("MultiHeadAttention", parts, domain=_FUSED, num_heads=_HEADS)
        hidden = self.add_and_norm(attended, hidden, f"{name}.attention.output")
        widened = self.node("Gelu", [self.linear(hidden, f"{name}.intermediate.dense")], domain=_FUSED)
        return self.add_and_norm(widened, hidden, f"{name}.output")

    def classifier(self) -> str:
        tables = (f"bert.embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type"))
        stored = self.stored(*tables, "bert.embeddings.LayerNorm.weight", "bert.embeddings.LayerNorm.bias")
        inputs = ["tokens", "segments", *stored]
        hidden = self.node("EmbedLayerNormalization", inputs, outputs=2, domain=_FUSED, epsilon=_EPSILON)
        for number in range(_LAYERS):
            hidden = self.layer(hidden, f"bert.encoder.layer.{number}")
        first = self.node("Gather", [hidden, self.constant(0)], axis=1)
        pooled = self.node(
            "Gemm", [first, *self.stored("bert.pooler.dense.weight", "bert.pooler.dense.bias")], transB=1
        )
        inputs = [self.node("Tanh", [pooled]), *self.stored("classifier.weight", "classifier.bias")]
        return self.node("Gemm", inputs, transB=1)


def convert(weights: Path, target: Path) -> None:
    """Write a model from `tokens` and `segments` to one logit. Another process never sees half a file."""
    graph = _Graph(load_file(weights))
    output = helper.make_tensor_value_info(graph.classifier(), TensorProto.FLOAT, [1, 1])
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "length"]) for name in ("tokens", "segments")]
    model = helper.make_model(
        helper.make_graph(graph.nodes, "reranker", inputs, [output], graph.constants),
        opset_imports=[helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)],
        ir_version=8,
    )
    target.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=target.parent) as folder:
        save_model(model, Path(folder, target.name))
        Path(folder, target.name).replace(target)
