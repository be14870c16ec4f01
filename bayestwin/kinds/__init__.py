"""The kinds of model that are fitted to a table in closed form."""
