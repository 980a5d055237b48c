"""The commands `kernel-grid` and `spill-check`."""
