"""The embedding backends: OpenVINO, CUDA graphs, sentence-transformers and a remote server."""
