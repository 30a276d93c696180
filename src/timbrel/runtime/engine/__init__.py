"""Streams of stages around ONNX Runtime."""
