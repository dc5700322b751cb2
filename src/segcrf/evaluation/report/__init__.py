"""A model's evaluation as one self-contained page of HTML."""
