"""A package, so that it hides the `tests` that two dependencies of iohinspector install."""
