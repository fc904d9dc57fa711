"""Schedulers in processes of their own: the pool that keeps them, and what each one runs."""
