"""`wxaudit.Balances` against the audit, and against a loss written by hand."""
