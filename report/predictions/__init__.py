"""The predictions table, which is all that choosing, judging and verifying need."""
