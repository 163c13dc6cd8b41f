"""Maps of any field of an audit, drawn on demand."""
