"""The service's state: SQL tables, stored files, and the operations on them."""
