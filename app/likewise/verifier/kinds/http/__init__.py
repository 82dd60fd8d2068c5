"""The `http` kind: any server, asked over loopback."""
