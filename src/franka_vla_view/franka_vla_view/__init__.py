"""A view in the browser of a run, an evaluation or a dataset. It only reads their files."""
