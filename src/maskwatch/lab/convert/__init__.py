"""From a model folder's ONNX files to the files of other runtimes. Only quantising an ONNX graph anew needs PyTorch."""
