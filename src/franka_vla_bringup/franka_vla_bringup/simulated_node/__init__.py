"""A node that offers the real cell's topics, actions and services from MuJoCo."""
