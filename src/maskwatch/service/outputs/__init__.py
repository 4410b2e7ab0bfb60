"""What the service tells others: its event stream, MQTT and webhooks."""
