"""Development rows in, each option's policy and the chosen model out."""
