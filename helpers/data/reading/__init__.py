"""From a user's files to bars: files, then tables, columns and cells, then one frame of prices."""
