"""Reading the revisions of a study through Git and DVC, and comparing them."""
