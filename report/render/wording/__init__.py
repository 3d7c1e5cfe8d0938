"""Codes and parameters in, whole sentences out."""
