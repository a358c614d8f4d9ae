"""The prompt cache's rules, for `thinwire cache explain` and for the simulator."""
