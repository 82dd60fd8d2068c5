"""Cases from traffic, tables and test suites."""
