"""A build as a message, and its delivery."""
