AWSTemplateFormatVersion: "2010-09-09"
Description: Memline's alarms and dashboard

Parameters:
  Stack: { Type: String }
  WithAlarms: { Type: String }
  WithDashboard: { Type: String }
  Email: { Type: String }
  HttpApi: { Type: String }
  Table: { Type: String }
  EventsQueue: { Type: String }
  DeadLetters: { Type: String }
  Domain: { Type: String }
  Api: { Type: String }
  Ingest: { Type: String }
  Indexer: { Type: String }
  Jobs: { Type: String }
  Parser: { Type: String }
  Agents: { Type: String }
  Sweeper: { Type: String }

Conditions:
  HasEmail: !Not [!Equals [!Ref Email, ""]]
  HasAlarms: !Equals [!Ref WithAlarms, "true"]
  HasDomainAlarms: !And [!Condition HasAlarms, !Not [!Equals [!Ref Domain, "-"]]]
  HasDashboard: !Equals [!Ref WithDashboard, "true"]

Resources:
  # Not encrypted: CloudWatch cannot publish under AWS's key for SNS, and an alarm holds no data.
  Topic:
    Type: AWS::SNS::Topic

  Subscription:
    Type: AWS::SNS::Subscription
    Condition: HasEmail
    Properties: { TopicArn: !Ref Topic, Protocol: email, Endpoint: !Ref Email }

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-dead-letters
      AlarmDescription: Messages wait in the dead-letter queue. See docs/runbook.md#dead-letters
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !Ref DeadLetters }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  OldestPendingAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-oldest-pending
      AlarmDescription: A write has waited 15 minutes for the index, or the sweeper is silent. See docs/runbook.md#oldest-pending
      Namespace: Memline
      MetricName: OldestPendingSeconds
      Dimensions: [{ Name: service, Value: !Ref Stack }]
      Statistic: Maximum
      Period: 600
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: breaching
      AlarmActions: [!Ref Topic]

  IndexRebuildAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-index-rebuild
      AlarmDescription: The index is lost or outdated, and is being rebuilt. See docs/runbook.md#index-rebuild
      Namespace: Memline
      MetricName: IndexNeedsRebuild
      Dimensions: [{ Name: service, Value: !Ref Stack }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  QueueAgeAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-queue-age
      AlarmDescription: An event has waited 15 minutes. See docs/runbook.md#queue-age
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{ Name: QueueName, Value: !Ref EventsQueue }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 900
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-api-errors
      AlarmDescription: Over 1% of requests got a 5xx, for ten minutes. See docs/runbook.md#api-errors
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref HttpApi }]
      Statistic: Average
      Period: 300
      EvaluationPeriods: 2
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0.01
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ApiFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-api
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Api }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  IngestFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-ingest
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Ingest }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  IndexerFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-indexer
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Indexer }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  JobsFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-jobs
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Jobs }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  ParserFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-parser
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Parser }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  AgentsFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-agents
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Agents }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  SweeperFunctionAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasAlarms
    Properties:
      AlarmName: !Sub ${Stack}-function-errors-sweeper
      AlarmDescription: The function crashed or timed out. See docs/runbook.md#function-errors
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Sweeper }]
      Statistic: Sum
      Period: 900
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  SearchRedAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDomainAlarms
    Properties:
      AlarmName: !Sub ${Stack}-search-red
      AlarmDescription: Part of the index is not available. See docs/runbook.md#search-red
      Namespace: AWS/ES
      MetricName: ClusterStatus.red
      Dimensions: [{ Name: DomainName, Value: !Ref Domain }, { Name: ClientId, Value: !Ref AWS::AccountId }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  SearchDiskAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasDomainAlarms
    Properties:
      AlarmName: !Sub ${Stack}-search-disk
      AlarmDescription: A node has under 4 GB free. See docs/runbook.md#search-disk
      Namespace: AWS/ES
      MetricName: FreeStorageSpace
      Dimensions: [{ Name: DomainName, Value: !Ref Domain }, { Name: ClientId, Value: !Ref AWS::AccountId }]
      Statistic: Minimum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: LessThanThreshold
      Threshold: 4096
      TreatMissingData: notBreaching
      AlarmActions: [!Ref Topic]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardName: !Sub ${Stack}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Requests", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Count", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "4xx", "ApiId", "${HttpApi}"],
              ["AWS/ApiGateway", "5xx", "ApiId", "${HttpApi}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Latency, p95", "region": "${AWS::Region}", "stat": "p95", "period": 300, "metrics": [
              ["AWS/ApiGateway", "Latency", "ApiId", "${HttpApi}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Waiting, seconds", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["Memline", "OldestPendingSeconds", "service", "${Stack}"],
              ["AWS/SQS", "ApproximateAgeOfOldestMessage", "QueueName", "${EventsQueue}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Background work", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["Memline", "Records", "service", "${Stack}"],
              ["Memline", "RecordsRetried", "service", "${Stack}"],
              ["Memline", "OverdueMarks", "service", "${Stack}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/Lambda", "Errors", "FunctionName", "${Api}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Ingest}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Indexer}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Jobs}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Parser}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Agents}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Sweeper}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Dead letters", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "Table", "region": "${AWS::Region}", "stat": "Sum", "period": 300, "metrics": [
              ["AWS/DynamoDB", "ConsumedReadCapacityUnits", "TableName", "${Table}"],
              ["AWS/DynamoDB", "ConsumedWriteCapacityUnits", "TableName", "${Table}"],
              ["AWS/DynamoDB", "ReadThrottleEvents", "TableName", "${Table}"],
              ["AWS/DynamoDB", "WriteThrottleEvents", "TableName", "${Table}"]]}},
          {"type": "metric", "width": 8, "height": 6, "properties": {
            "title": "OpenSearch, percent", "region": "${AWS::Region}", "stat": "Maximum", "period": 300, "metrics": [
              ["AWS/ES", "CPUUtilization", "DomainName", "${Domain}", "ClientId", "${AWS::AccountId}"],
              ["AWS/ES", "JVMMemoryPressure", "DomainName", "${Domain}", "ClientId", "${AWS::AccountId}"]]}}
        ]}

Outputs:
  Topic: { Value: !Ref Topic }
