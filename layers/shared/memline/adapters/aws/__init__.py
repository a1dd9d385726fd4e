"""The store, queues and inbox, on DynamoDB, S3 and SQS."""
