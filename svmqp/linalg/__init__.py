"""Numerical pieces with no SVM in them."""
