"""What a model should be told before it replies: statements, the gate, the choice of lines, and their block."""
