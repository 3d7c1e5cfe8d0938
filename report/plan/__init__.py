"""From a study's config to its predictions: the cases are checked first, and then the fits are run."""
