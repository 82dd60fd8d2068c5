"""Connections, migrations, the embedded server and the checkpoint store."""
