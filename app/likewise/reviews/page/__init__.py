"""What goes into a review's page: its work, its claims and its history."""
