"""Runs the AWS shape of Memline on this machine, on 127.0.0.1 only."""
