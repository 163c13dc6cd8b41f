"""The analytic atmosphere and the planted noise that `wxaudit demo` audits."""
