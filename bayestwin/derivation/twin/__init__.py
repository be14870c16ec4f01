"""A derivation as the object that users hold, store and judge draws by."""
