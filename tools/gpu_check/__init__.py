"""Checks and times the CUDA path. It needs PyTorch alone, not even NumPy."""
