"""Maps, fitted to draws and their gradients, under which a density is nearly N(0, I)."""
