"""The model files that guitar plug-ins load."""
