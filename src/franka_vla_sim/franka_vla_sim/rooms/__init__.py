"""The rooms that a mobile base drives in: planning one for a scene, and drawing it."""
