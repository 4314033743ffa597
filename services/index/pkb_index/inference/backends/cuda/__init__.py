"""GPU inference: unpadded batches, replayed as CUDA graphs."""
