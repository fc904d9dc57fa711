"""The general model: teams, orders, modelled ties, margins and drift, in any mixture."""
