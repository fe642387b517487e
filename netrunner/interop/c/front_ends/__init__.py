"""What turns a device's readings or samples into the network's inputs, as the codec does."""
