"""A small OpenGL renderer that draws a `WorldState` from a `Layout` and its `Looks`."""
