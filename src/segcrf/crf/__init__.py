"""Exact CRF layers for PyTorch."""
