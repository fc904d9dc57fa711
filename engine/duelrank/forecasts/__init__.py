"""The odds of games to come, and how well such odds would have done in the past."""
