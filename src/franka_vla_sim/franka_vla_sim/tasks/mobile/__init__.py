"""The five skills of a mobile base, one to a file. Each begins 1 to 1.5 m from its object."""
