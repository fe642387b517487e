"""Times as people write them, held as whole numbers, and the calendars that they follow."""
