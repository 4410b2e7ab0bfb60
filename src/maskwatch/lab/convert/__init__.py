"""From a model folder's ONNX files to the files of other runtimes. Only ONNX's own int8 needs PyTorch."""
