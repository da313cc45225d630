"""Steps, projects, recipes and the project file."""
