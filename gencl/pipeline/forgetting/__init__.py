"""`gencl forget`: erasing a person from the current study directory, which must be locked."""
