"""The character and word edits that training and the attacks share."""
