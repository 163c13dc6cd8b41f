"""Things found in fields: storms, contours and what is normal for the season."""
