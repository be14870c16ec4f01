"""The integral of a plain function in a few dimensions, and tables of what is distributed by it."""
