"""Charts: described in `plots`, coloured by `palette` and drawn by `draw`, which alone imports matplotlib."""
