"""Schedules the factorisations. Each is one record, so a repeated call replays all its launches from one plan."""
