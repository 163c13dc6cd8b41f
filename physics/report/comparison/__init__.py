"""Several models side by side, from the reports of their audits."""
