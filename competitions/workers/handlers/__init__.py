"""One module for each kind of job, with two functions.

`work(claim)` does the job, and calls `claim.finish()` in the transaction that records its result.
`give_up(claim, fault)` does the same for a job that has run out of tries.
"""
