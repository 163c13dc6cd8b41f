"""The API's routes: one module for each resource, and what they share."""
