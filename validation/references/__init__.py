"""What a model is judged against: the user's own answer, quadrature, stored results, or engines."""
