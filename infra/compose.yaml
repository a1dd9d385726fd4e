name: memline

services:
  # docker compose -f infra/compose.yaml up
  memline:
    build: { context: .., dockerfile: infra/Dockerfile }
    ports: ["127.0.0.1:8420:8420"]
    volumes: [data:/data]
    restart: unless-stopped

  # docker compose -f infra/compose.yaml --profile aws up opensearch localstack
  opensearch:
    profiles: [aws]
    image: opensearchproject/opensearch:3.5.0
    ports: ["127.0.0.1:9200:9200"]
    environment:
      discovery.type: single-node
      DISABLE_SECURITY_PLUGIN: "true"
      DISABLE_INSTALL_DEMO_CONFIG: "true"
      OPENSEARCH_JAVA_OPTS: -Xms1g -Xmx1g

  # The last release that needs no account.
  localstack:
    profiles: [aws]
    image: localstack/localstack:4.14.0
    ports: ["127.0.0.1:4566:4566"]
    environment:
      SERVICES: dynamodb,dynamodbstreams,events,kinesis,s3,sqs
      SQS_ENDPOINT_STRATEGY: dynamic
      DISABLE_EVENTS: "1"
      SKIP_SSL_CERT_DOWNLOAD: "1"

volumes:
  data:
