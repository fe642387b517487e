"""`tune`: a search for a better config, within a budget of time. Only it imports Optuna."""
