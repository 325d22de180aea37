"""What makes a topic: the live method's candidates, or the paper's groups of terms."""
