"""The things that tasks put on the table: built-in objects, targets, fixtures and users' meshes."""
