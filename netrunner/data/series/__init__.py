"""`type=series`: a window of rows predicts those that follow it, or its own last row's target."""
