"""Small models for the tests, with gradients from PyTorch's own autograd to compare against."""
