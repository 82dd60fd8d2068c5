"""The `sql` kind: a query, view, function or procedure."""
