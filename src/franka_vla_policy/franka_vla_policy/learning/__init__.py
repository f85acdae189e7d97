"""Training lerobot's policies. The modules that need PyTorch are imported only when used."""
