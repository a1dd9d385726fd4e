"""What Lambda's event sources call: batches in, partial batch responses out."""
