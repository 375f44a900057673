"""What `site` does on hosts and on the controller to take a change out in waves."""
