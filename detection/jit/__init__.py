"""The machinery of compiled code: its compiler, its containers and their keys. Only this imports numba."""
