"""Publishing, manifests, history and verification."""
