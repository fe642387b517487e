"""Train small recurrent networks from one config file."""
