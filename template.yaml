AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Memline, long-term memory for AI agents

Parameters:
  Embedder:
    Type: String
    Default: default
    Description: The embedding model, such as default or bedrock:amazon.titan-embed-text-v2:0. It cannot be changed later.
  OpenSearchVersion:
    Type: String
    Default: OpenSearch_3.5
    AllowedPattern: ^OpenSearch_\d+\.\d+$

Globals:
  Function:
    Runtime: python3.13
    Architectures: [x86_64]
    Handler: handler.lambda_handler
    MemorySize: 1769
    Layers: [!Ref SharedLayer]
    Environment:
      Variables:
        MEMLINE_TABLE: !Ref Table
        MEMLINE_BUCKET: !Ref Bucket
        MEMLINE_EVENTS_QUEUE: !Ref EventsQueue
        MEMLINE_JOBS_QUEUE: !Ref JobsQueue
        MEMLINE_DEAD_LETTERS: !Ref DeadLetters
        MEMLINE_OPENSEARCH_URL: !Sub https://${Domain.DomainEndpoint}
        MEMLINE_INDEX_PREFIX: !Ref AWS::StackName
        MEMLINE_EMBEDDER: !Ref Embedder
        MEMLINE_MODEL_DIR: /opt/model
        POWERTOOLS_SERVICE_NAME: memline

Resources:
  # Data

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
        - { AttributeName: lane, AttributeType: "N" }
        - { AttributeName: due, AttributeType: "N" }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }
      GlobalSecondaryIndexes:
        - IndexName: due
          KeySchema:
            - { AttributeName: lane, KeyType: HASH }
            - { AttributeName: due, KeyType: RANGE }
          Projection: { ProjectionType: KEYS_ONLY }
      StreamSpecification: { StreamViewType: KEYS_ONLY }
      TimeToLiveSpecification: { AttributeName: expires, Enabled: true }

  # Not versioned: an old version would keep what was forgotten.
  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true

  # With no access policy, only roles of this account that are granted es:ESHttp* get in.
  Domain:
    Type: AWS::OpenSearchService::Domain
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      EngineVersion: !Ref OpenSearchVersion
      ClusterConfig: { InstanceType: t3.small.search, InstanceCount: 1 }
      EBSOptions: { EBSEnabled: true, VolumeType: gp3, VolumeSize: 20 }
      EncryptionAtRestOptions: { Enabled: true }
      NodeToNodeEncryptionOptions: { Enabled: true }
      DomainEndpointOptions: { EnforceHTTPS: true, TLSSecurityPolicy: Policy-Min-TLS-1-2-2019-07 }

  # Queues. Each visibility timeout is six times its function's.

  EventsQueue:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      DeduplicationScope: messageGroup
      FifoThroughputLimit: perMessageGroupId
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 1209600
      VisibilityTimeout: 360
      SqsManagedSseEnabled: true
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 8 }

  JobsQueue:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      VisibilityTimeout: 1800
      SqsManagedSseEnabled: true
      RedrivePolicy: { deadLetterTargetArn: !GetAtt DeadLetters.Arn, maxReceiveCount: 8 }

  DeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      FifoQueue: true
      MaximumMessageSize: 1048576
      MessageRetentionPeriod: 1209600
      SqsManagedSseEnabled: true

  # Holds positions in the stream, not data. The sweeper indexes what they point to.
  StreamDeadLetters:
    Type: AWS::SQS::Queue
    Properties:
      MessageRetentionPeriod: 345600
      SqsManagedSseEnabled: true

  # Permissions

  StorePolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action:
              - dynamodb:BatchGetItem
              - dynamodb:BatchWriteItem
              - dynamodb:ConditionCheckItem
              - dynamodb:DeleteItem
              - dynamodb:PutItem
              - dynamodb:Query
            Resource: [!GetAtt Table.Arn, !Sub "${Table.Arn}/index/due"]
          - Effect: Allow
            Action: [s3:GetObject, s3:PutObject, s3:DeleteObject, s3:ListBucket]
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/bodies/*"]
          - Effect: Allow
            Action: [es:ESHttpGet, es:ESHttpHead, es:ESHttpPost, es:ESHttpPut]
            Resource: !Sub ${Domain.Arn}/*
          - Effect: Allow
            Action: bedrock:InvokeModel
            Resource:
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/amazon.titan-embed-*
              - !Sub arn:${AWS::Partition}:bedrock:*::foundation-model/cohere.embed-*
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: [!GetAtt EventsQueue.Arn, !GetAtt JobsQueue.Arn, !GetAtt DeadLetters.Arn]

  # Code

  SharedLayer:
    Type: AWS::Serverless::LayerVersion
    Metadata: { BuildMethod: makefile, BuildArchitecture: x86_64 }
    Properties:
      ContentUri: layers/shared
      CompatibleRuntimes: [python3.13]
      CompatibleArchitectures: [x86_64]

  ApiFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/api
      Timeout: 29
      Policies: [!Ref StorePolicy]

  IngestFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/ingest
      Timeout: 60
      Policies: [!Ref StorePolicy]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt EventsQueue.Arn
            BatchSize: 10
            FunctionResponseTypes: [ReportBatchItemFailures]

  IndexerFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/indexer
      Timeout: 300
      Policies: [!Ref StorePolicy]
      Events:
        Stream:
          Type: DynamoDB
          Properties:
            Stream: !GetAtt Table.StreamArn
            StartingPosition: TRIM_HORIZON
            BatchSize: 100
            MaximumRetryAttempts: 2
            BisectBatchOnFunctionError: true
            FunctionResponseTypes: [ReportBatchItemFailures]
            DestinationConfig:
              OnFailure: { Type: SQS, Destination: !GetAtt StreamDeadLetters.Arn }
            FilterCriteria:
              Filters:
                - Pattern: '{"eventName": ["INSERT"], "dynamodb": {"Keys": {"pk": {"S": [{"prefix": "p|"}]}}}}'

  JobsFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/jobs
      Timeout: 300
      Policies: [!Ref StorePolicy]
      Events:
        Queue:
          Type: SQS
          Properties:
            Queue: !GetAtt JobsQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]

  SweeperFunction:
    Type: AWS::Serverless::Function
    Properties:
      CodeUri: functions/sweeper
      Timeout: 180
      Policies: [!Ref StorePolicy]
      Events:
        Minutely:
          Type: Schedule
          Properties: { Schedule: rate(1 minute) }

  # The HTTP API. One route: the function routes and authenticates, exactly as it does on a laptop.

  HttpApi:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  HttpIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref HttpApi
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt ApiFunction.Arn
      PayloadFormatVersion: "2.0"

  HttpRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref HttpApi
      RouteKey: $default
      Target: !Sub integrations/${HttpIntegration}

  HttpStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref HttpApi
      StageName: $default
      AutoDeploy: true

  HttpPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ApiFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${HttpApi}/*

Outputs:
  ApiUrl:
    Value: !GetAtt HttpApi.ApiEndpoint
  EventsQueueUrl:
    Value: !Ref EventsQueue
  DeadLettersUrl:
    Value: !Ref DeadLetters
  TableName:
    Value: !Ref Table
  BucketName:
    Value: !Ref Bucket
