"""The configs that `init` writes: a recipe for each type of data, sized to train in a minute."""
