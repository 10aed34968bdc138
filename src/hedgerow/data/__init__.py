"""Reading users' tables, finding their texts and labels, and splitting them."""
