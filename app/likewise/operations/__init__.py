"""What on-call engineers and owners read and do: stalls, steering, figures and retention."""
