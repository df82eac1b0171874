"""A fitted model as part of an ONNX graph. Importing its modules needs onnx and skl2onnx."""
