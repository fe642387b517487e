"""Files as people save them, or a caller's columns, to typed columns of numbers, times and labels.

Nothing here knows a network. `table.Table` is the way in.
"""
