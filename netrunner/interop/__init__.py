"""Other systems' formats: darknet, PyTorch, ONNX and C."""
