"""One recipe on many files: inputs, the manifest of outputs, and executors."""
