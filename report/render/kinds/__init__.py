"""How each kind of study is told."""
