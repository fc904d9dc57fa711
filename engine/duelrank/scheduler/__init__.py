"""Lease boards, follow their logs, refit and publish their views, and compact them."""

from duelrank.scheduler.scheduler import Scheduler

__all__ = ["Scheduler"]
