"""Cross-validation: how good a model will be, which labels are wrong, and whether more would help."""
