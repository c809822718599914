"""From stored readings to published messages: close the hours, run the pipeline, fill the outbox."""
