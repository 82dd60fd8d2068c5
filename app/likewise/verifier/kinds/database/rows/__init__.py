"""Made-up rows that keep the constraints of a schema, and aim at what the code asks of them."""
