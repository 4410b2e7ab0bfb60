"""From a model folder's ONNX files to the files of other runtimes. None needs PyTorch."""
