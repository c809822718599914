"""Alerts for people and agencies: what is worth telling, when, and in what form."""
