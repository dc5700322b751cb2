"""What a trained model consists of, and the file that holds it."""
