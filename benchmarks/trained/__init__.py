"""Small networks trained on a simulated atmosphere: faults that nobody planted."""
