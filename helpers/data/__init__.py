"""Where prices come from: files, downloads and the simulator."""
