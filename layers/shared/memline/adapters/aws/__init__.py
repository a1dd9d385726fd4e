"""DynamoDB, S3, OpenSearch and SQS."""
