"""What layers are built from: parameters, products, normalisation and activations."""
