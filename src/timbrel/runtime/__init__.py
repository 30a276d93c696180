"""Running trained models with ONNX Runtime and numpy."""
