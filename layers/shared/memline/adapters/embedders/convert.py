"""Builds 8-bit ONNX graphs from the weights of MiniLM models, with no need for torch."""

from pathlib import Path
from typing import Any

import numpy as np
from onnx import NodeProto, TensorProto, ValueInfoProto, helper, numpy_helper, save_model
from safetensors.numpy import load_file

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

    def layers(self, hidden: str, prefix: str) -> str:
        number = 0
        while f"{prefix}.{number}.output.dense.weight" in self._weights:
            hidden, number = self.layer(hidden, f"{prefix}.{number}"), number + 1
        return hidden

    def words(self, ids: str) -> str:
        """Look the tokens up in a table of 8-bit rows, each with its own scale. That table is most of the model."""
        table = self._weights.pop("embeddings.word_embeddings.weight")
        scale = np.maximum(table.max(axis=1, keepdims=True), -table.min(axis=1, keepdims=True)) / 127
        table /= scale
        rows = self.node("Gather", [self.constant(table.round(out=table).astype(np.int8)), ids])
        scales = self.node("Gather", [self.constant(scale), ids])
        return self.node("Mul", [self.node("Cast", [rows], to=TensorProto.FLOAT), scales])

    def encoder(self) -> str:
        places = self._weights["embeddings.position_embeddings.weight"]
        places = self.constant(places + self._weights["embeddings.token_type_embeddings.weight"][0])
        used = self.node("Slice", [places, self.constant([0]), self.node("Shape", ["input_ids"], start=1)])
        norm = self.stored("embeddings.LayerNorm.weight", "embeddings.LayerNorm.bias")
        summed = self.node("Add", [self.words("input_ids"), used])
        return self.layers(self.node("LayerNormalization", [summed, *norm], epsilon=_EPSILON), "encoder.layer")

    def classifier(self) -> str:
        tables = (f"bert.embeddings.{kind}_embeddings.weight" for kind in ("word", "position", "token_type"))
        stored = self.stored(*tables, "bert.embeddings.LayerNorm.weight", "bert.embeddings.LayerNorm.bias")
        inputs = ["tokens", "segments", *stored]
        hidden = self.node("EmbedLayerNormalization", inputs, outputs=2, domain=_FUSED, epsilon=_EPSILON)
        first = self.node("Gather", [self.layers(hidden, "bert.encoder.layer"), self.constant(0)], axis=1)
        pooled = self.node(
            "Gemm", [first, *self.stored("bert.pooler.dense.weight", "bert.pooler.dense.bias")], transB=1
        )
        inputs = [self.node("Tanh", [pooled]), *self.stored("classifier.weight", "classifier.bias")]
        return self.node("Gemm", inputs, transB=1)

    def save(self, inputs: list[ValueInfoProto], output: ValueInfoProto, target: Path) -> None:
        graph = helper.make_graph(self.nodes, target.stem, inputs, [output], self.constants)
        opsets = [helper.make_opsetid("", 17), helper.make_opsetid(_FUSED, 1)]
        save_model(helper.make_model(graph, opset_imports=opsets, ir_version=8), target)


def convert_classifier(weights: Path, target: Path) -> None:
    """Write a model from `tokens` and `segments` to one logit."""
    graph = _Graph(load_file(weights))
    inputs = [helper.make_tensor_value_info(name, TensorProto.INT32, [1, "length"]) for name in ("tokens", "segments")]
    graph.save(inputs, helper.make_tensor_value_info(graph.classifier(), TensorProto.FLOAT, [1, 1]), target)


def convert_encoder(weights: Path, target: Path) -> None:
    """Write a model from `input_ids` to a vector for each token."""
    graph = _Graph(load_file(weights))
    ids = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [1, "length"])
    graph.save([ids], helper.make_tensor_value_info(graph.encoder(), TensorProto.FLOAT, [1, "length", None]), target)
