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
    Description: Megabytes for each function but the one for media. More memory buys more CPU.
    Type: Number
    Default: 128
    MinValue: 128
    MaxValue: 10240
  RelayConcurrency:
    Description: The most calls to the agent and providers at once, reserved from the account's quota. 0 sets no bound.
    Type: Number
    Default: 0
    MinValue: 0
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
    Description: Whether the tables can be restored to any moment of the last seven days.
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
  HasRelay: !Or [!Condition CallsAgent, !Condition HasChannels]
  BoundsRelay: !Not [!Equals [!Ref RelayConcurrency, "0"]]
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
        # The runtime's own roots. Naming the file spares each cold start a search of the folders beside it.
        SSL_CERT_FILE: /etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem
        LULL_STACK_ID: !Ref AWS::StackId
        LULL_STACK_NAME: !Ref AWS::StackName
        # Every engine must agree on whether replies are on, and on who delivers them.
        LULL_HAS_AGENT: !If [HasAgent, "true", "false"]
        LULL_CALLS_AGENT: !If [CallsAgent, "true", "false"]
        LULL_HAS_CHANNELS: !If [HasChannels, "true", "false"]
        LULL_SENDS: !Ref Sends

Resources:
  # ---- The check: a bad setting fails the deploy before any function receives it.
  # Functions wait for it because they take its id as their LULL_LOG_SALT.

  SettingsCheck:
    Type: AWS::CloudFormation::CustomResource
    # It holds nothing, and a rollback must not wait on a function that could not start.
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      ServiceToken: !GetAtt CheckFunction.Arn
      ServiceTimeout: 120
      Policy: !Ref Policy
      AgentUrl: !Ref AgentUrl
      EventBusName: !Ref EventBusName
      # These make it run again. A binary built for the wrong architecture cannot answer.
      Architecture: !Ref Architecture
      Build: !Ref BuildStamp

  # Once every function has a changed policy, this has the tick function take it to stored conversations.
  PolicyPass:
    Type: AWS::CloudFormation::CustomResource
    DependsOn: [IngestFunction, TickFunction]
    DeletionPolicy: Retain
    UpdateReplacePolicy: Retain
    Properties:
      ServiceToken: !GetAtt CheckFunction.Arn
      ServiceTimeout: 120
      QueueUrl: !Ref WakeupQueue
      Policy: !Ref Policy
      HasAgent: !If [HasAgent, "true", "false"]
      PolicyChanged: !GetAtt SettingsCheck.PolicyChanged
      After: !If [HasRelay, !Ref RelayFunction, !Ref AWS::NoValue] # DependsOn takes no condition.

  # No function loads this. Its ARN changes with each build, which no attribute of a function does. A
  # function's version would, but Lambda refuses to publish one for code that it already has.
  BuildStamp:
    Type: AWS::Serverless::LayerVersion
    Metadata:
      BuildMethod: makefile
    Properties:
      Description: Makes the settings check run again for each build.
      LayerName: !Sub ${AWS::StackName}-build
      ContentUri: functions/check/stamp
      RetentionPolicy: Delete

  CheckFunction:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: check}
    Properties:
      Description: Refuses a deploy whose settings are wrong, and starts the pass that a changed policy needs.
      Role: !GetAtt CheckRole.Arn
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
        - PolicyName: start-pass
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: sqs:SendMessage, Resource: !GetAtt WakeupQueue.Arn}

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
          LULL_HISTORY_TABLE: !Ref HistoryTable
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
          LULL_INGEST_SECRET: !GetAtt IngestToken.Id
          LULL_CONTROL_SECRET: !GetAtt ControlToken.Id
          LULL_API_URL: !If [HasChannels, !GetAtt Api.ApiEndpoint, !Ref AWS::NoValue] # For links to files.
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
        - PolicyName: list-waiting
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: dynamodb:Query, Resource: !Sub "${Table.Arn}/index/waiting"}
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
      AttributeDefinitions:
        - {AttributeName: id, AttributeType: S}
        - {AttributeName: w, AttributeType: "N"}
        - {AttributeName: p, AttributeType: S}
      KeySchema: [{AttributeName: id, KeyType: HASH}]
      GlobalSecondaryIndexes:
        # Only a conversation that waits for a human has these keys, so no other pays for the index.
        - IndexName: waiting
          KeySchema: [{AttributeName: w, KeyType: HASH}, {AttributeName: p, KeyType: RANGE}]
          Projection: {ProjectionType: KEYS_ONLY}
      TimeToLiveSpecification: {AttributeName: ttl, Enabled: true}
      PointInTimeRecoverySpecification: !If
        - HasRecovery
        - {PointInTimeRecoveryEnabled: true, RecoveryPeriodInDays: 7}
        - {PointInTimeRecoveryEnabled: false}

  # Empty, and so free, until the policy turns history on.
  HistoryTable:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions: [{AttributeName: id, AttributeType: S}, {AttributeName: "n", AttributeType: "N"}]
      KeySchema: [{AttributeName: id, KeyType: HASH}, {AttributeName: "n", KeyType: RANGE}]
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
            Action: [dynamodb:PutItem, dynamodb:Query, dynamodb:DeleteItem]
            Resource: !GetAtt HistoryTable.Arn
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
          LULL_HISTORY_TABLE: !Ref HistoryTable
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
            # With any maximum, a quiet queue keeps five pollers and not two. A tick holds one while it waits.
            ScalingConfig: {MaximumConcurrency: 1000}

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
        - PolicyName: apply-policy
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: dynamodb:Scan, Resource: !GetAtt Table.Arn}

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
      ReservedConcurrentExecutions: !If [BoundsRelay, !Ref RelayConcurrency, !Ref AWS::NoValue]
      LoggingConfig: {LogGroup: !Ref Logs}
      EventInvokeConfig:
        # lull announces again what is not claimed in 30 s. Lambda's own retries would come later, for hours.
        MaximumEventAgeInSeconds: 60
        MaximumRetryAttempts: 0
        DestinationConfig:
          OnFailure: {Type: SQS, Destination: !GetAtt DeadEventQueue.Arn}
      Environment:
        Variables:
          LULL_POLICY: !Ref Policy
          LULL_LOG_SALT: !Ref SettingsCheck
          LULL_TABLE: !Ref Table
          LULL_HISTORY_TABLE: !Ref HistoryTable
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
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
          - !If [HasChannels, send, !Ref AWS::NoValue]
          - !If [HasChannels, handoff, !Ref AWS::NoValue]
        resources: [!Ref AWS::StackId]
        detail:
          claimed: [{exists: false}] # The relay already has a claimed send in hand.
      Targets:
        - Id: function
          Arn: !GetAtt RelayFunction.Arn
          RetryPolicy: {MaximumEventAgeInSeconds: 60}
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

  # ---- Media: the files that people send, at links that need no credential. See docs/media.md.

  MediaIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Condition: HasChannels
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt MediaFunction.Arn
      PayloadFormatVersion: "2.0"

  MediaRoute:
    Type: AWS::ApiGatewayV2::Route
    Condition: HasChannels
    DependsOn: MediaPermission
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /media/{provider}/{name}
      Target: !Sub integrations/${MediaIntegration}

  MediaPermission:
    Type: AWS::Lambda::Permission
    Condition: HasChannels
    Properties:
      Action: lambda:InvokeFunction
      FunctionName: !Ref MediaFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  MediaFunction:
    Type: AWS::Serverless::Function
    Condition: HasChannels
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: {Binary: relay} # LULL_MEDIA_BUCKET gives it this job.
    Properties:
      Description: Fetches a person's file from its provider, and deletes the copies of large ones.
      Role: !GetAtt MediaRole.Arn
      Timeout: 30 # As long as API Gateway waits.
      MemorySize: 512 # A file of unknown length is held whole, and the CPU sets how fast any moves.
      LoggingConfig: {LogGroup: !Ref Logs}
      Environment:
        Variables:
          LULL_POLICY: !Ref Policy
          LULL_LOG_SALT: !Ref SettingsCheck
          LULL_TABLE: !Ref Table
          LULL_HISTORY_TABLE: !Ref HistoryTable
          LULL_BUS: !If [OwnsBus, !Ref Bus, !Ref EventBusName]
          LULL_QUEUE_URL: !Ref WakeupQueue
          LULL_QUEUE_ARN: !GetAtt WakeupQueue.Arn
          LULL_SCHEDULE_GROUP: !Ref ScheduleGroup
          LULL_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
          LULL_CHANNELS_SECRET: !Ref ChannelsSecretArn
          LULL_MEDIA_BUCKET: !Ref MediaBucket
          LULL_MEDIA_DOMAIN: !GetAtt MediaBucket.RegionalDomainName
          LULL_MEDIA_QUEUE_URL: !Ref MediaQueue
      Events:
        Expired:
          Type: SQS
          Properties:
            Queue: !GetAtt MediaQueue.Arn

  MediaRole:
    Type: AWS::IAM::Role
    Condition: HasChannels
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - {Effect: Allow, Action: sts:AssumeRole, Principal: {Service: lambda.amazonaws.com}}
      ManagedPolicyArns: [!Ref LogAccess]
      Policies:
        - PolicyName: media
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - {Effect: Allow, Action: dynamodb:GetItem, Resource: !GetAtt Table.Arn}
              - {Effect: Allow, Action: secretsmanager:GetSecretValue, Resource: !Ref ChannelsSecretArn}
              - Effect: Allow
                Action: [s3:PutObject, s3:GetObject, s3:DeleteObject]
                Resource: !Sub ${MediaBucket.Arn}/*
              - Effect: Allow
                Action: [sqs:SendMessage, sqs:ReceiveMessage, sqs:DeleteMessage, sqs:GetQueueAttributes]
                Resource: !GetAtt MediaQueue.Arn

  # Copies of files that are too large for a function's answer.
  MediaBucket:
    Type: AWS::S3::Bucket
    Condition: HasChannels
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      BucketEncryption:
        ServerSideEncryptionConfiguration: [{ServerSideEncryptionByDefault: {SSEAlgorithm: AES256}}]
      LifecycleConfiguration:
        Rules: [{Status: Enabled, ExpirationInDays: 1}] # Should MediaQueue fail. S3 has nothing shorter.

  # The key of each copy, which comes out when it is time to delete it.
  MediaQueue:
    Type: AWS::SQS::Queue
    Condition: HasChannels
    Properties:
      SqsManagedSseEnabled: true
      DelaySeconds: 90 # A copy takes up to 15 s to make, and its URL works for 60.
      VisibilityTimeout: 180 # Six of the media function's timeouts.
      MessageRetentionPeriod: 1209600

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

  # What a rule could not hand to either function, and what the function failed on.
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
      AlarmDescription: An output did not reach the relay or the example agent in time, or crashed it. Read the dead event queue.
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
      AlarmDescription: Outputs wait over 20 s for the relay. Look for its throttles.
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

  AgentFaultsAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: CallsAgent
    Properties:
      AlarmDescription: The agent has kept failing the same turns for three minutes. Mend it before lull gives up on its turns.
      Namespace: lull
      MetricName: RepeatedAgentFaults # A stray error is mended by the next try, and never counts.
      Dimensions: [{Name: Stack, Value: !Ref AWS::StackName}]
      Statistic: Sum
      Period: 60
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      EvaluationPeriods: 3 # One waiting turn is tried at least twice a minute, so a dead agent fails in each.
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
            ["lull", "Errors", "Stack", "${AWS::StackName}"], [".", "AgentFaults", ".", "."], [".", "Conflicts", ".", "."],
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
  HistoryTableName:
    Description: What was said, if the policy keeps history. The table stays when the stack is deleted.
    Value: !Ref HistoryTable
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
    Description: Outputs that did not reach the relay or the example agent in time, or crashed it.
    Value: !Ref DeadEventQueue
  LogGroup:
    Description: The logs of every function.
    Value: !Ref Logs
  DashboardUrl:
    Condition: HasDashboard
    Description: Traffic, lateness, errors and alarms on one page.
    Value: !Sub https://console.aws.amazon.com/cloudwatch/home?region=${AWS::Region}#dashboards/dashboard/${Dashboard}
