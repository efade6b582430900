AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: lull turns bursts of chat webhooks into turns for an agent.

Metadata:
  AWS::ServerlessRepo::Application:
    Name: lull
    Description: Turns bursts of chat webhooks into turns for an agent.
    Author: The lull contributors
    SpdxLicenseId: MIT
    LicenseUrl: LICENSE
    SemanticVersion: 0.1.0

Parameters:
  Policy:
    Description: 'When turns fire, as one JSON object, such as {"quietMs": "8s"}. See docs/policy.md.'
    Type: String
    Default: "{}"
    MaxLength: 2048 # A function's environment holds 4 KB in all.
  AgentUrl:
    Description: An agent to post each turn to. Turns the policy's reply on. See docs/agents.md.
    Type: String
    Default: ""
    MaxLength: 512
  AgentFunctionArn:
    Description: Or a Lambda function in this region, to invoke with each turn. Turns reply on too.
    Type: String
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:lambda:[a-z0-9-]+:\d{12}:function:[\w-]+(:[\w$.-]+)?)?'
    ConstraintDescription: must be the ARN of a Lambda function
  ExampleAgent:
    Description: Or an example subscriber, which answers each turn with its own text. Turns reply on too.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  ChannelsSecretArn:
    Description: The secret that holds the providers' settings. Leave empty for none. See docs/providers.md.
    Type: String
    Default: ""
    AllowedPattern: '(arn:[a-z-]+:secretsmanager:[a-z0-9-]+:\d{12}:secret:[\w/+=.@-]+-\w{6})?'
    ConstraintDescription: must be the whole ARN of a secret, with its last six characters
  Sends:
    Description: When a part that no provider delivers counts as sent. Once you post /v1/delivered, or once it is on the bus.
    Type: String
    Default: confirmed
    AllowedValues: [confirmed, published]
  EventBusName:
    Description: An existing bus in this account and region. Leave empty to create one.
    Type: String
    Default: ""
    AllowedPattern: "[A-Za-z0-9._-]{0,256}"
    ConstraintDescription: must be the name of a bus, not its ARN
  Architecture:
    Description: Give the same value to sam build and sam deploy.
    Type: String
    Default: x86_64
    AllowedValues: [x86_64, arm64]
  MemorySize:
    Description: Megabytes for each function. More memory buys more CPU.
    Type: Number
    Default: 128
    MinValue: 128
    MaxValue: 10240
  RateLimit:
    Description: Requests a second that the API takes before it answers 429.
    Type: Number
    Default: 200
    MinValue: 1
  BurstLimit:
    Description: Requests that the API takes at once before it answers 429.
    Type: Number
    Default: 400
    MinValue: 1
  AlarmTopicArn:
    Description: An SNS topic to tell when an alarm goes off or clears. Leave empty for none.
    Type: String
    Default: ""
    AllowedPattern: "(arn:[a-z-]+:sns:.+)?"
    ConstraintDescription: must be the ARN of an SNS topic
  ExpectedTicksPerHour:
    Description: More invocations of the tick function than this set off RunawayAlarm.
    Type: Number
    Default: 100000
    MinValue: 1
  CreateDashboard:
    Description: Whether to create a CloudWatch dashboard.
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
  PointInTimeRecovery:
    Description: Whether the table can be restored to any moment of the last seven days.
    Type: String
    Default: "true"
    AllowedValues: ["true", "false"]
  LogLevel:
    Description: Metrics travel in INFO lines, so there is no quieter level.
    Type: String
    Default: INFO
    AllowedValues: [INFO, DEBUG]
  LogRetentionDays:
    Description: How long logs are kept.
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 180, 365, 731]

Rules:
  OneAgent:
    Assertions:
      - AssertDescription: Set at most one of AgentUrl, AgentFunctionArn and ExampleAgent
        Assert: !Or
          - !And [!Equals [!Ref AgentUrl, ""], !Equals [!Ref AgentFunctionArn, ""]]
          - !And [!Equals [!Ref AgentUrl, ""], !Equals [!Ref ExampleAgent, "false"]]
          - !And [!Equals [!Ref AgentFunctionArn, ""], !Equals [!Ref ExampleAgent, "false"]]

Conditions:
  OwnsBus: !Equals [!Ref EventBusName, ""]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopicArn, ""]]
  HasDashboard: !Equals [!Ref CreateDashboard, "true"]
  HasRecovery: !Equals [!Ref PointInTimeRecovery, "true"]
  CallsUrl: !Not [!Equals [!Ref AgentUrl, ""]]
  CallsFunction: !Not [!Equals [!Ref AgentFunctionArn, ""]]
  CallsAgent: !Or [!Condition CallsUrl, !Condition CallsFunction]
  HasExampleAgent: !Equals [!Ref ExampleAgent, "true"]
  HasAgent: !Or [!Condition CallsAgent, !Condition HasExampleAgent]
  HasChannels: !Not [!Equals [!Ref ChannelsSecretArn, ""]]
  RelaysSends: !Or [!Condition HasChannels, !Equals [!Ref Sends, published]]
  HasRelay: !Or [!Condition CallsAgent, !Condition RelaysSends]
  HasSubscriber: !Or [!Condition HasRelay, !Condition HasExampleAgent]

Globals:
  Function:
    CodeUri: functions
    Handler: bootstrap
    Runtime: provided.al2023
    Architectures: [!Ref Architecture]
    MemorySize: !Ref MemorySize
    LoggingConfig:
      LogFormat: JSON
      ApplicationLogLevel: !Ref LogLevel
      SystemLogLevel: WARN # Lambda's start and report lines outweigh ours, and are billed.
    Environment:
      Variables:
        LULL_STACK_ID: !Ref AWS::StackId
        LULL_STACK_NAME: !Ref AWS::StackName
        LULL_HAS_AGENT: !If [HasAgent, "true", "false"] # Every engine must agree on whether replies are on.

Resources:
  # ---- The check: a bad setting fails the deploy before any function receives it.
  # Functions wait for it because they take its id as their LULL_LOG_SALT.

  SettingsCheck:
    Type: AWS::CloudFormation::CustomResource
    Properties:
      ServiceToken: !GetAtt CheckFunction.Arn
      ServiceTimeout: 120
      Policy: !Ref Policy
      AgentUrl: !Ref AgentUrl
      EventBusName: !Ref EventBusName
      # These make it run again. A binary built for the wrong architecture cannot answer.
      Architecture: !Ref Architecture
      Release: !Ref CheckFunction.Version

  CheckFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: check}
    Properties:
      Description: Refuses a deploy whose policy or agent is mistyped, or whose bus is missing.
      Role: !GetAtt CheckRole.Arn
      AutoPublishAlias: latest
      Timeout: 30
      LoggingConfig: {LogGroup: !Ref Logs}

  CheckRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess]
      Policies:
        - PolicyName: find-bus
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              # Any bus: a grant that changed in the same update might not be in force yet.
              - Effect: Allow
                Action: events:DescribeEventBus
                Resource: !Sub arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:*

  # ---- The way in

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default # Any other name becomes part of the path, which providers sign.
      AutoDeploy: true
      DefaultRouteSettings:
        ThrottlingRateLimit: !Ref RateLimit
        ThrottlingBurstLimit: !Ref BurstLimit

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt IngestFunction.Arn
      PayloadFormatVersion: "2.0"

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    DependsOn: ApiPermission
    Properties:
      ApiId: !Ref Api
      RouteKey: $default
      Target: !Sub integrations/${ApiIntegration}

  ApiPermission:
    Type: AWS::Lambda::Permission
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref IngestFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  IngestToken:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Bearer token for message, edit, delete and typing.
      GenerateSecretString: {PasswordLength: 43, ExcludePunctuation: true}

  ControlToken:
    Type: AWS::SecretsManager::Secret
    Properties:
      Description: Bearer token for every route.
      GenerateSecretString: {PasswordLength: 43, ExcludePunctuation: true}

  IngestFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: ingest}
    Properties:
      Description: Takes webhooks and control requests.
      Role: !GetAtt IngestRole.Arn
      Timeout: 15
      LoggingConfig: {LogGroup: !Ref Logs}
      Environment:
        Variables:
          LULL_POLICY: !Ref Policy
          LULL_LOG_SALT: !Ref SettingsCheck
          LULL_TABLE: !Ref Table
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
          LULL_INGEST_SECRET: !GetAtt IngestToken.Id
          LULL_CONTROL_SECRET: !GetAtt ControlToken.Id
          LULL_COMMIT_SECRET: !If [CallsAgent, !GetAtt CommitKey.Id, !Ref AWS::NoValue]
          LULL_CHANNELS_SECRET: !If [HasChannels, !Ref ChannelsSecretArn, !Ref AWS::NoValue]

  IngestRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess, !Ref EngineAccess]
      Policies:
        - PolicyName: read-secrets
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: secretsmanager:GetSecretValue
                Resource:
                  - !GetAtt IngestToken.Id
                  - !GetAtt ControlToken.Id
                  - !If [CallsAgent, !GetAtt CommitKey.Id, !Ref AWS::NoValue]
                  - !If [HasChannels, !Ref ChannelsSecretArn, !Ref AWS::NoValue]

  # ---- State

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}]
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: !If
        - HasRecovery
        - {PointInTimeRecoveryEnabled: true, RecoveryPeriodInDays: 7}
        - {PointInTimeRecoveryEnabled: false}

  # What every function that runs the engine needs.
  EngineAccess:
    Type: AWS::IAM::ManagedPolicy
    DependsOn: SettingsCheck
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem]
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action: sqs:SendMessage
            Resource: !GetAtt WakeupQueue.Arn
          - Effect: Allow
            Action: scheduler:CreateSchedule
            Resource: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/*/${ScheduleGroup}-*
          - Effect: Allow
            Action: iam:PassRole
            Resource: !GetAtt SchedulerRole.Arn
            Condition: {StringEquals: {iam:PassedToService: scheduler.amazonaws.com}}
          - Effect: Allow
            Action: events:PutEvents
            Resource: !Sub
              - arn:${AWS::Partition}:events:${AWS::Region}:${AWS::AccountId}:event-bus/${Name}
              - Name: !If [OwnsBus, !Ref Bus, !Ref EventBusName]

  # ---- Timers

  WakeupQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      VisibilityTimeout: 30 # Six of the tick function's timeouts.
      MessageRetentionPeriod: 1209600
      RedrivePolicy:
        deadLetterTargetArn: !GetAtt DeadLetterQueue.Arn
        maxReceiveCount: 20 # An outage under ten minutes heals by itself.

  DeadLetterQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600

  ScheduleGroup:
    Type: AWS::Scheduler::ScheduleGroup
    Properties:
      # Schedules are named after their group, in 64 characters; a stack's name may be longer.
      Name: !Sub
        - lull-${Uuid}
        - Uuid: !Select [2, !Split [/, !Ref AWS::StackId]]

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: {Service: scheduler.amazonaws.com}
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
                aws:SourceArn: !GetAtt ScheduleGroup.Arn
      Policies:
        - PolicyName: queue-wakeups
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WakeupQueue.Arn}

  TickFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: tick}
    Properties:
      Description: Looks at a conversation when its wake-up comes.
      Role: !GetAtt TickRole.Arn
      Timeout: 5
      # A tick arms the next one, and Lambda would cut that chain after 16. See RunawayAlarm.
      RecursiveLoop: Allow
      LoggingConfig: {LogGroup: !Ref Logs}
      Environment:
        Variables:
          LULL_POLICY: !Ref Policy
          LULL_LOG_SALT: !Ref SettingsCheck
          LULL_TABLE: !Ref Table
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
      Events:
        Wakeups:
          Type: SQS
          Properties:
            Queue: !GetAtt WakeupQueue.Arn
            BatchSize: 10
            MaximumBatchingWindowInSeconds: 0 # With any window, a quiet queue may wait 20 s.
            FunctionResponseTypes: [ReportBatchItemFailures]

  TickRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess, !Ref EngineAccess]
      Policies:
        - PolicyName: take-wakeups
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt WakeupQueue.Arn

  # ---- The way out

  Bus:
    Type: AWS::Events::EventBus
    Condition: OwnsBus
    Properties:
      Name: !Ref AWS::StackName

  FailureRule:
    Type: AWS::Events::Rule
    DependsOn: SettingsCheck
    Properties:
      Description: Keeps every failure output.
      EventBusName: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
      EventPattern:
        source: [lull]
        detail-type: [failure]
        resources: [!Ref AWS::StackId]
      Targets: [{Id: failures, Arn: !GetAtt FailureQueue.Arn}]

  FailureQueue:
    Type: AWS::SQS::Queue
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576

  FailureQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [!Ref FailureQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Principal: {Service: events.amazonaws.com}
            Resource: !GetAtt FailureQueue.Arn
            Condition: {ArnEquals: {aws:SourceArn: !GetAtt FailureRule.Arn}}

  # ---- The relay: it calls an agent that is a function from turn to answer.

  RelayFunction:
    Type: AWS::Serverless::Function
    Condition: HasRelay
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: relay}
    Properties:
      Description: Takes turns to the agent, its answers back, and their parts to providers.
      Role: !GetAtt RelayRole.Arn
      Timeout: 900 # The policy's reply.timeoutMs ends a call; this is only the most that it can be.
      # Each part leads to the next, and Lambda would cut that chain after 16. A reply has 50 at most.
      RecursiveLoop: Allow
      LoggingConfig: {LogGroup: !Ref Logs}
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadEventQueue.Arn}
      Environment:
        Variables:
          LULL_POLICY: !Ref Policy
          LULL_LOG_SALT: !Ref SettingsCheck
          LULL_TABLE: !Ref Table
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
          LULL_SENDS: !Ref Sends
          LULL_AGENT_URL: !If [CallsUrl, !Ref AgentUrl, !Ref AWS::NoValue]
          LULL_AGENT_FUNCTION: !If [CallsFunction, !Ref AgentFunctionArn, !Ref AWS::NoValue]
          LULL_API_URL: !GetAtt Api.ApiEndpoint
          LULL_COMMIT_SECRET: !If [CallsAgent, !GetAtt CommitKey.Id, !Ref AWS::NoValue]
          LULL_SIGNING_SECRET: !If [CallsUrl, !GetAtt AgentSecret.Id, !Ref AWS::NoValue]
          LULL_CHANNELS_SECRET: !If [HasChannels, !Ref ChannelsSecretArn, !Ref AWS::NoValue]

  RelayRole:
    Type: AWS::IAM::Role
    Condition: HasRelay
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess, !Ref EngineAccess]
      Policies:
        - PolicyName: relay
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt DeadEventQueue.Arn}
              - !If
                - CallsAgent
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !GetAtt CommitKey.Id}
                - !Ref AWS::NoValue
              - !If
                - CallsUrl
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !GetAtt AgentSecret.Id}
                - !Ref AWS::NoValue
              - !If
                - HasChannels
                - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ChannelsSecretArn}
                - !Ref AWS::NoValue
              - !If
                - CallsFunction
                - {Effect: Allow, Action: lambda:InvokeFunction, Resource: !Ref AgentFunctionArn}
                - !Ref AWS::NoValue

  RelayRule:
    Type: AWS::Events::Rule
    Condition: HasRelay
    DependsOn: SettingsCheck
    Properties:
      Description: Hands the relay the outputs that it acts on.
      EventBusName: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
      EventPattern:
        source: [lull]
        detail-type:
          - !If [CallsAgent, turn, !Ref AWS::NoValue]
          - !If [CallsAgent, nudge, !Ref AWS::NoValue]
          - !If [CallsAgent, expire, !Ref AWS::NoValue]
          - !If [RelaysSends, send, !Ref AWS::NoValue]
        resources: [!Ref AWS::StackId]
      Targets:
        - Id: function
          Arn: !GetAtt RelayFunction.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadEventQueue.Arn}

  RelayPermission:
    Type: AWS::Lambda::Permission
    Condition: HasRelay
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref RelayFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt RelayRule.Arn

  AgentSecret:
    Type: AWS::SecretsManager::Secret
    Condition: CallsUrl
    Properties:
      Description: Signs the requests to the agent, in the Standard Webhooks form.
      GenerateSecretString: {PasswordLength: 44, ExcludePunctuation: true} # Valid base64, of 33 bytes.

  CommitKey:
    Type: AWS::SecretsManager::Secret
    Condition: CallsAgent
    Properties:
      Description: Makes the tokens with which the agent commits a turn. It is for lull alone.
      GenerateSecretString: {PasswordLength: 43, ExcludePunctuation: true}

  # ---- The example agent: a subscriber that claims and replies through the API.

  ExampleAgentFunction:
    Type: AWS::Serverless::Function
    Condition: HasExampleAgent
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: agent}
    Properties:
      Description: Answers each turn with its own text.
      Role: !GetAtt ExampleAgentRole.Arn
      Timeout: 60
      LoggingConfig: {LogGroup: !Ref Logs}
      EventInvokeConfig:
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadEventQueue.Arn}
      Environment:
        Variables:
          LULL_API_URL: !GetAtt Api.ApiEndpoint
          LULL_CONTROL_SECRET: !GetAtt ControlToken.Id

  ExampleAgentRole:
    Type: AWS::IAM::Role
    Condition: HasExampleAgent
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess]
      Policies:
        - PolicyName: agent
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt DeadEventQueue.Arn}
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !GetAtt ControlToken.Id}

  ExampleAgentRule:
    Type: AWS::Events::Rule
    Condition: HasExampleAgent
    DependsOn: SettingsCheck
    Properties:
      Description: Hands turns to the example agent.
      EventBusName: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
      EventPattern:
        source: [lull]
        detail-type: [turn]
        resources: [!Ref AWS::StackId]
      Targets:
        - Id: function
          Arn: !GetAtt ExampleAgentFunction.Arn
          DeadLetterConfig: {Arn: !GetAtt DeadEventQueue.Arn}

  ExampleAgentPermission:
    Type: AWS::Lambda::Permission
    Condition: HasExampleAgent
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref ExampleAgentFunction
      Principal: events.amazonaws.com
      SourceArn: !GetAtt ExampleAgentRule.Arn

  # What a rule could not hand to either function, and what the function kept failing on.
  DeadEventQueue:
    Type: AWS::SQS::Queue
    Condition: HasSubscriber
    Properties:
      SqsManagedSseEnabled: true
      MessageRetentionPeriod: 1209600
      MaximumMessageSize: 1048576

  DeadEventQueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Condition: HasSubscriber
    Properties:
      Queues: [!Ref DeadEventQueue]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sqs:SendMessage
            Principal: {Service: events.amazonaws.com}
            Resource: !GetAtt DeadEventQueue.Arn
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - !If [HasRelay, !GetAtt RelayRule.Arn, !Ref AWS::NoValue]
                  - !If [HasExampleAgent, !GetAtt ExampleAgentRule.Arn, !Ref AWS::NoValue]

  # ---- Logs and alarms. docs/runbook.md says what to do about each.

  # One group, so that one query follows a conversation through every function.
  Logs:
    Type: AWS::Logs::LogGroup
    Properties:
      RetentionInDays: !Ref LogRetentionDays

  LogAccess:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: [logs:CreateLogStream, logs:PutLogEvents]
            Resource: !GetAtt Logs.Arn

  FailuresAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: lull gave up on a turn or a reply. Read the failure queue, mend the cause, then empty it.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt FailureQueue.QueueName}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Wake-ups failed for ten minutes and turns are stranded. Mend the cause, then redrive the dead-letter queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadLetterQueue.QueueName}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  OverdueAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Wake-ups are handled over 20 s late. Look for errors and throttles of the tick function.
      Namespace: lull
      MetricName: Lateness
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 20000
      EvaluationPeriods: 3
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  StalledAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A wake-up is older than the longest delay. Check that the tick function's queue trigger is enabled.
      Namespace: AWS/SQS
      MetricName: ApproximateAgeOfOldestMessage
      Dimensions: [{Name: QueueName, Value: !GetAtt WakeupQueue.QueueName}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 1020
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DroppedTimersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Scheduler gave up on a long timer. Check that its role may still send to the wake-up queue.
      Namespace: AWS/Scheduler
      MetricName: InvocationDroppedCount
      Dimensions: [{Name: ScheduleGroup, Value: !Ref ScheduleGroup}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ApiErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Webhooks are answered with 5xx, and depend on their senders' retries. Search the logs for level ERROR.
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{Name: ApiId, Value: !Ref Api}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  ErrorsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function is logging errors. Search the logs for level ERROR.
      Namespace: lull
      MetricName: Errors
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  TickCrashesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The tick function crashes or times out. Read its last log lines, and undo the last deploy.
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{Name: FunctionName, Value: !Ref TickFunction}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  IngestThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda is turning webhooks away. Raise the account's concurrency quota.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref IngestFunction}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  TickThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: Lambda is holding wake-ups back. Raise the account's concurrency quota.
      Namespace: AWS/Lambda
      MetricName: Throttles
      Dimensions: [{Name: FunctionName, Value: !Ref TickFunction}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  TableThrottlesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: DynamoDB is throttling writes. Look for a flooded conversation.
      Namespace: AWS/DynamoDB
      MetricName: WriteThrottleEvents
      Dimensions: [{Name: TableName, Value: !Ref Table}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  RunawayAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: There are more ticks than expected. Look for a policy that nudges very often, or raise ExpectedTicksPerHour.
      Namespace: AWS/Lambda
      MetricName: Invocations
      Dimensions: [{Name: FunctionName, Value: !Ref TickFunction}]
      Statistic: Sum
      Period: 3600
      ComparisonOperator: GreaterThanThreshold
      Threshold: !Ref ExpectedTicksPerHour
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  DeadEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasSubscriber
    Properties:
      AlarmDescription: An output never reached the relay or the example agent, or kept crashing it. Read the dead event queue.
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{Name: QueueName, Value: !GetAtt DeadEventQueue.QueueName}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 1
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  RelayBacklogAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: HasRelay
    Properties:
      AlarmDescription: Outputs wait over 20 s for the relay. Look for its throttles, then for its crashes.
      Namespace: AWS/Lambda
      MetricName: AsyncEventAge
      Dimensions: [{Name: FunctionName, Value: !Ref RelayFunction}]
      Statistic: Maximum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 20000
      EvaluationPeriods: 3
      DatapointsToAlarm: 2
      TreatMissingData: notBreaching
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]
      OKActions: !If [HasAlarmTopic, [!Ref AlarmTopicArn], !Ref AWS::NoValue]

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Condition: HasDashboard
    Properties:
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "alarm", "width": 24, "height": 3, "properties": {"title": "Alarms", "alarms": [
            "${FailuresAlarm.Arn}", "${DeadLettersAlarm.Arn}", "${OverdueAlarm.Arn}", "${StalledAlarm.Arn}",
            "${DroppedTimersAlarm.Arn}", "${ApiErrorsAlarm.Arn}", "${ErrorsAlarm.Arn}", "${TickCrashesAlarm.Arn}",
            "${IngestThrottlesAlarm.Arn}", "${TickThrottlesAlarm.Arn}", "${TableThrottlesAlarm.Arn}", "${RunawayAlarm.Arn}"]}},
          {"type": "metric", "width": 12, "properties": {"title": "Traffic", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["lull", "Messages", "Stack", "${AWS::StackName}"], [".", "Turns", ".", "."], [".", "Drops", ".", "."]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Lateness (ms)", "region": "${AWS::Region}", "metrics": [
            ["lull", "Lateness", "Stack", "${AWS::StackName}", {"stat": "p50"}], ["...", {"stat": "p99"}]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Errors and conflicts", "region": "${AWS::Region}", "stat": "Sum", "metrics": [
            ["lull", "Errors", "Stack", "${AWS::StackName}"], [".", "Conflicts", ".", "."],
            ["AWS/ApiGateway", "4xx", "ApiId", "${Api}"], [".", "5xx", ".", "."]]}},
          {"type": "metric", "width": 12, "properties": {"title": "Webhook latency (ms)", "region": "${AWS::Region}", "metrics": [
            ["AWS/ApiGateway", "Latency", "ApiId", "${Api}", {"stat": "p50"}], ["...", {"stat": "p99"}]]}}
        ]}

Outputs:
  ApiUrl:
    Description: Where webhooks go, as POST <ApiUrl>/v1/message.
    Value: !GetAtt Api.ApiEndpoint
  IngestTokenArn:
    Description: The secret that holds the token for a webhook's sender.
    Value: !GetAtt IngestToken.Id
  ControlTokenArn:
    Description: The secret that holds the token for an agent or a helpdesk.
    Value: !GetAtt ControlToken.Id
  EventBusName:
    Description: The bus that carries turns and the other outputs.
    Value: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
  TurnPattern:
    Description: The event pattern of a rule that receives this stack's turns.
    Value: !Sub '{"source":["lull"],"detail-type":["turn"],"resources":["${AWS::StackId}"]}'
  StackId:
    Description: What this stack's events carry in resources.
    Value: !Ref AWS::StackId
  TableName:
    Description: The conversations. The table stays when the stack is deleted.
    Value: !Ref Table
  WakeupQueueUrl:
    Description: Timers on their way.
    Value: !Ref WakeupQueue
  DeadLetterQueueUrl:
    Description: Wake-ups that kept failing.
    Value: !Ref DeadLetterQueue
  DeadLetterQueueArn:
    Description: The source of a redrive.
    Value: !GetAtt DeadLetterQueue.Arn
  FailureQueueUrl:
    Description: Every failure output of the last 14 days.
    Value: !Ref FailureQueue
  AgentSecretArn:
    Condition: CallsUrl
    Description: The secret that the agent checks signatures with.
    Value: !GetAtt AgentSecret.Id
  DeadEventQueueUrl:
    Condition: HasSubscriber
    Description: Outputs that never reached the relay or the example agent, or kept crashing it.
    Value: !Ref DeadEventQueue
  LogGroup:
    Description: The logs of every function.
    Value: !Ref Logs
  DashboardUrl:
    Condition: HasDashboard
    Description: Traffic, lateness, errors and alarms on one page.
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
