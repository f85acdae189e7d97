"""Experts that PPO has trained on a task's goal. Only their training needs PyTorch."""
