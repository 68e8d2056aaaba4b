"""The AWS engine: clients, one manager and workers, which communicate through S3 and SQS and run on EC2.

1. A client uploads its code and the job to the bucket, and adds the job to control.json. If no manager is alive, it
   launches one (`leader_lease`).
2. The manager runs the same scheduler as a single machine, so it owns every host's download slots. It launches workers,
   and sends them batches of tasks on the tasks queue.
3. A worker stores its outputs in the bucket, and reports on the results queue.
4. The manager appends the outcomes to the job's journal in the bucket.
5. The client reads the journal, downloads the outputs and records them. Only then does it delete the job.

Each queue runs one way and belongs to no single client. A stopped cluster keeps its queues, because SQS blocks a
deleted queue's name for a minute. `protocol` lists the objects and messages, and why each task is recorded once. All of
this has run only against emulators.
"""
