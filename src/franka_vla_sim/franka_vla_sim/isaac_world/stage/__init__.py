"""A scene as a USD stage, in two halves: invisible bodies, and scenery that shows any state."""
