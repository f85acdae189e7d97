"""One reader for each mesh format. Each takes a file's bytes and returns a `MeshFile`."""
