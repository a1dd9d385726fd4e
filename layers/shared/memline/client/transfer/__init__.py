"""Export and import. `kinds` has a module for each thing that a space holds, and `readers` one for each format."""
