"""Settings, the project around a payload, and the data that ships with the package."""
