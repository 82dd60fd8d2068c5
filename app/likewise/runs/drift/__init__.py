"""Notice when the branch that a run started from changes the old code that the run is checked against."""
