"""Plant faults in the old code, to measure how much the cases notice."""
