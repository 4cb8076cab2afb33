"""Who was where, and when: names and stints in NumPy arrays, with the kernels that keep them."""
