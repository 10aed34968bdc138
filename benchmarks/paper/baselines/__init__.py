"""The methods that the paper compares itself with. Each file says how it differs from the published one."""
