"""Embedding and reranking: model files, inference backends and the CPU model compiler."""

import sys

# OpenVINO sends telemetry, and writes a client id, if it can import this module.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
