"""darknet's weight layout and forks, its bare files, and its `rnn` commands."""
