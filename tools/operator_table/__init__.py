"""Runs PyTorch's own operator samples through the engine, and compares with autograd."""
