"""What tables, series and sequences share: named columns, their roles and their encoding."""
