"""Socket buffers, locked memory, the CPU governor and huge pages."""
