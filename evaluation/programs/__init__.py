"""Participants' programs: `inspection.inspect_program` at upload, `running.run_program` on a worker."""
