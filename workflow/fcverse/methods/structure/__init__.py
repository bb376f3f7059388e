"""Agreement of a functional matrix with a structural one."""
