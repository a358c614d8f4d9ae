"""What `thinwire trace`, `doctor` and `models` find out. It has no Python interface."""
