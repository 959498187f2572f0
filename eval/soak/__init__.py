"""Writes and approvals over three replicas while things break, judged by the backend's log."""
