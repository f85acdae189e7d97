"""Serves policies over openpi's WebSocket protocol."""
