"""What AWS would act on and the emulator ignores, read off the template."""

import json
import re
from pathlib import Path

import pytest
from samtranslator.yaml_helper import yaml_parse

ROOT = Path(__file__).parents[2]
TEMPLATE = yaml_parse((ROOT / "template.yaml").read_text())
RESOURCES = TEMPLATE["Resources"]
FOURTEEN_DAYS = 14 * 86_400


def properties(name):
    return RESOURCES[name]["Properties"]


def of_type(kind):
    return [name for name, resource in RESOURCES.items() if resource["Type"] == kind]


def arn(name):
    return {"Fn::GetAtt": [name, "Arn"]}


def listed(value):
    return value if isinstance(value, list) else [value]


def statements(value):
    """Every IAM statement anywhere inside a value."""
    if isinstance(value, dict) and "Effect" in value:
        yield value
    elif isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from statements(inner)


FUNCTIONS = of_type("AWS::Serverless::Function")
ALARMS = of_type("AWS::CloudWatch::Alarm")


def test_wakeups_are_taken_at_once_and_fail_one_by_one():
    trigger = properties("TickFunction")["Events"]["Wakeups"]["Properties"]
    assert trigger["MaximumBatchingWindowInSeconds"] == 0
    assert trigger["BatchSize"] <= 10
    assert trigger["FunctionResponseTypes"] == ["ReportBatchItemFailures"]


def test_a_quiet_queue_keeps_its_pollers_and_a_busy_one_is_not_held_back():
    trigger = properties("TickFunction")["Events"]["Wakeups"]["Properties"]
    assert trigger["ScalingConfig"] == {"MaximumConcurrency": 1000}


def test_a_failed_wakeup_is_retried_then_kept():
    queue = properties("WakeupQueue")
    assert queue["VisibilityTimeout"] >= 6 * properties("TickFunction")["Timeout"]
    assert queue["RedrivePolicy"]["maxReceiveCount"] >= 5
    assert queue["RedrivePolicy"]["deadLetterTargetArn"] == arn("DeadLetterQueue")


def test_a_chain_of_ticks_is_not_cut():
    assert properties("TickFunction")["RecursiveLoop"] == "Allow"


@pytest.mark.parametrize("name", of_type("AWS::SQS::Queue"))
def test_a_queue_is_encrypted_and_keeps_messages_as_long_as_it_can(name):
    assert properties(name)["SqsManagedSseEnabled"]
    assert properties(name)["MessageRetentionPeriod"] == FOURTEEN_DAYS
    assert "FifoQueue" not in properties(name), "a FIFO queue takes no delay for a message"


@pytest.mark.parametrize("name", of_type("AWS::DynamoDB::Table"))
def test_a_table_expires_items_can_be_restored_and_outlives_the_stack(name):
    table = RESOURCES[name]
    assert table["Properties"]["BillingMode"] == "PAY_PER_REQUEST"
    assert table["DeletionPolicy"].startswith("Retain")
    assert table["UpdateReplacePolicy"] == "Retain"
    assert table["Properties"]["TimeToLiveSpecification"] == {"AttributeName": "ttl", "Enabled": True}
    _, recovery, _ = table["Properties"]["PointInTimeRecoverySpecification"]["Fn::If"]
    assert recovery["PointInTimeRecoveryEnabled"]
    assert TEMPLATE["Parameters"]["PointInTimeRecovery"]["Default"] == "true"


def test_the_waiting_index_holds_no_text_and_is_the_only_one():
    [index] = properties("Table")["GlobalSecondaryIndexes"]  # An update can add no more than one.
    assert index["IndexName"] == "waiting"
    assert [key["AttributeName"] for key in index["KeySchema"]] == ["w", "p"]
    assert index["Projection"] == {"ProjectionType": "KEYS_ONLY"}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_a_function_has_both_tables_or_neither(name):
    variables = properties(name).get("Environment", {}).get("Variables", {})
    assert ("LULL_TABLE" in variables) == ("LULL_HISTORY_TABLE" in variables)


def test_the_api_is_throttled_and_may_call_ingest():
    stage = properties("ApiStage")
    assert stage["StageName"] == "$default"
    assert set(stage["DefaultRouteSettings"]) == {"ThrottlingRateLimit", "ThrottlingBurstLimit"}
    permission = properties("ApiPermission")
    assert permission["Principal"] == "apigateway.amazonaws.com"
    assert permission["FunctionName"] == {"Ref": "IngestFunction"}
    assert permission["SourceArn"]["Fn::Sub"].endswith(":${Api}/*")


@pytest.mark.parametrize("name", ["IngestToken", "ControlToken"])
def test_a_token_is_long_and_safe_in_a_header(name):
    generated = properties(name)["GenerateSecretString"]
    assert generated["PasswordLength"] >= 32
    assert generated["ExcludePunctuation"]


def test_no_grant_covers_every_action_resource_or_principal():
    for statement in statements(RESOURCES):
        assert not any("*" in action for action in listed(statement["Action"])), statement
        assert "*" not in listed(statement.get("Resource")) + listed(statement.get("Principal")), statement


def test_each_function_has_a_role_of_its_own_a_timeout_and_logs_that_expire():
    roles = [json.dumps(properties(name)["Role"]) for name in FUNCTIONS]
    assert len(set(roles)) == len(FUNCTIONS)
    for name in FUNCTIONS:
        assert properties(name)["Timeout"] <= 900
        assert "RetentionInDays" in properties(properties(name)["LoggingConfig"]["LogGroup"]["Ref"])


def test_no_function_gets_a_policy_that_was_not_checked():
    assert properties("SettingsCheck")["Policy"] == {"Ref": "Policy"}
    for name in FUNCTIONS:
        variables = properties(name).get("Environment", {}).get("Variables", {})
        assert "LULL_POLICY" not in variables or {"Ref": "SettingsCheck"} in variables.values()


def test_each_build_is_checked_and_no_deploy_publishes_a_version():
    assert properties("SettingsCheck")["Build"] == {"Ref": "BuildStamp"}
    assert RESOURCES["BuildStamp"]["Metadata"]["BuildMethod"] == "makefile"
    assert "AutoPublish" not in json.dumps(TEMPLATE)
    assert not of_type("AWS::Lambda::Version")


@pytest.mark.parametrize("name", of_type("AWS::CloudFormation::CustomResource"))
def test_a_rollback_does_not_call_the_check(name):
    assert RESOURCES[name]["DeletionPolicy"] == "Retain"


def test_a_changed_policy_is_passed_on_only_once_every_writer_has_it():
    waits_for = [*RESOURCES["PolicyPass"]["DependsOn"], properties("PolicyPass")["After"]["Fn::If"][1]["Ref"]]
    roles = {name: properties(properties(name)["Role"]["Fn::GetAtt"][0]) for name in FUNCTIONS}
    assert waits_for == [
        name for name in FUNCTIONS if {"Ref": "EngineAccess"} in roles[name]["ManagedPolicyArns"]
    ]


def test_every_engine_is_told_who_answers_and_who_delivers():
    shared = TEMPLATE["Globals"]["Function"]["Environment"]["Variables"]
    assert shared["LULL_HAS_AGENT"] == {"Fn::If": ["HasAgent", "true", "false"]}
    assert shared["LULL_HAS_CHANNELS"] == {"Fn::If": ["HasChannels", "true", "false"]}
    assert shared["LULL_SENDS"] == {"Ref": "Sends"}


def test_functions_name_their_roots_as_the_benchmark_does():
    function = TEMPLATE["Globals"]["Function"]
    roots = function["Environment"]["Variables"]["SSL_CERT_FILE"]
    assert (function["Runtime"], roots) == (
        "provided.al2023",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    )
    assert "SSL_CERT_FILE" in (ROOT / "tests/benchmark/cloud/net.js").read_text()


def test_the_manual_upgrades_a_stack_for_its_own_architecture():
    upgrade = (ROOT / "docs/deploy.md").read_text().split("## Upgrade")[1]
    assert 'sam build --parameter-overrides "Architecture=' in upgrade


def test_scheduler_may_queue_wakeups_for_this_stack_alone():
    trust, grant = statements(properties("SchedulerRole"))
    assert trust["Principal"] == {"Service": "scheduler.amazonaws.com"}
    assert trust["Condition"]["StringEquals"]["aws:SourceArn"] == arn("ScheduleGroup")
    assert (grant["Action"], grant["Resource"]) == ("sqs:SendMessage", arn("WakeupQueue"))
    [passing] = [each for each in statements(RESOURCES) if each["Action"] == "iam:PassRole"]
    assert passing["Resource"] == arn("SchedulerRole")


def test_the_failure_rule_may_write_to_its_queue():
    [grant] = statements(properties("FailureQueuePolicy"))
    assert grant["Principal"] == {"Service": "events.amazonaws.com"}
    assert grant["Resource"] == arn("FailureQueue")
    assert grant["Condition"] == {"ArnEquals": {"aws:SourceArn": arn("FailureRule")}}


@pytest.mark.parametrize("name", of_type("AWS::Events::Rule"))
def test_a_rule_matches_this_stack_alone(name):
    assert properties(name)["EventPattern"]["resources"] == [{"Ref": "AWS::StackId"}]


@pytest.mark.parametrize("name", ALARMS)
def test_an_alarm_tells_the_topic_is_quiet_when_idle_and_is_in_the_runbook(name):
    assert {"Ref": "AlarmTopicArn"} in properties(name)["AlarmActions"]["Fn::If"][1]
    assert properties(name)["TreatMissingData"] == "notBreaching"
    assert f"### {name}" in (ROOT / "docs/runbook.md").read_text()


def test_the_dashboard_is_json_and_shows_every_alarm():
    widgets = json.loads(properties("Dashboard")["DashboardBody"]["Fn::Sub"])["widgets"]
    always_there = [name for name in ALARMS if "Condition" not in RESOURCES[name]]
    assert widgets[0]["properties"]["alarms"] == [f"${{{name}.Arn}}" for name in always_there]


def test_every_parameter_has_a_default_and_the_manual_lists_it_and_every_output():
    documented = set(re.findall(r"^\| `(\w+)`", (ROOT / "docs/deploy.md").read_text(), re.MULTILINE))
    assert all("Default" in parameter for parameter in TEMPLATE["Parameters"].values())
    assert {*TEMPLATE["Parameters"], *TEMPLATE["Outputs"]} <= documented


@pytest.mark.parametrize("name", ["Relay", "ExampleAgent"])
def test_a_subscriber_has_a_dead_letter_path_for_its_rule_and_for_its_function(name):
    [target] = properties(f"{name}Rule")["Targets"]
    assert target["DeadLetterConfig"] == {"Arn": arn("DeadEventQueue")}
    [grant] = statements(properties("DeadEventQueuePolicy"))
    assert arn(f"{name}Rule") in [
        each["Fn::If"][1] for each in grant["Condition"]["ArnEquals"]["aws:SourceArn"]
    ]

    on_failure = properties(f"{name}Function")["EventInvokeConfig"]["DestinationConfig"]["OnFailure"]
    assert on_failure["Destination"] == arn("DeadEventQueue")
    may_send = {"Effect": "Allow", "Action": "sqs:SendMessage", "Resource": arn("DeadEventQueue")}
    assert may_send in statements(properties(f"{name}Role"))


@pytest.mark.parametrize("name", ["Relay", "ExampleAgent"])
def test_a_subscriber_is_off_by_default_and_invoked_by_its_own_rule_alone(name):
    assert "Condition" in RESOURCES[f"{name}Function"]
    permission = properties(f"{name}Permission")
    assert permission["FunctionName"] == {"Ref": f"{name}Function"}
    assert (permission["Principal"], permission["SourceArn"]) == ("events.amazonaws.com", arn(f"{name}Rule"))


def test_the_relay_may_invoke_the_named_agent_alone_and_holds_no_api_token():
    grants = list(statements(properties("RelayRole")))
    assert [each["Resource"] for each in grants if each["Action"] == "lambda:InvokeFunction"] == [
        {"Ref": "AgentFunctionArn"}
    ]
    assert "Token" not in json.dumps(grants)
    assert properties("RelayFunction")["RecursiveLoop"] == "Allow"


def test_nothing_hands_the_relay_an_old_event():
    [target] = properties("RelayRule")["Targets"]
    invoke = properties("RelayFunction")["EventInvokeConfig"]
    assert target["RetryPolicy"]["MaximumEventAgeInSeconds"] == invoke["MaximumEventAgeInSeconds"] == 60
    assert invoke["MaximumRetryAttempts"] == 0


def test_the_relay_reserves_no_concurrency_unless_asked_to():
    assert TEMPLATE["Parameters"]["RelayConcurrency"]["Default"] == 0
    assert TEMPLATE["Conditions"]["BoundsRelay"] == {
        "Fn::Not": [{"Fn::Equals": [{"Ref": "RelayConcurrency"}, "0"]}]
    }
    assert properties("RelayFunction")["ReservedConcurrentExecutions"] == {
        "Fn::If": ["BoundsRelay", {"Ref": "RelayConcurrency"}, {"Ref": "AWS::NoValue"}]
    }


def test_a_failing_agent_is_reported_after_three_bad_minutes_in_a_row():
    alarm = properties("AgentFaultsAlarm")
    assert (alarm["Namespace"], alarm["MetricName"]) == ("lull", "RepeatedAgentFaults")
    assert alarm["Dimensions"] == properties("ErrorsAlarm")["Dimensions"]
    assert (alarm["Statistic"], alarm["Period"], alarm["Threshold"]) == ("Sum", 60, 0)
    assert alarm.get("DatapointsToAlarm", 3) == alarm["EvaluationPeriods"] == 3


def test_the_example_agent_goes_through_the_api_like_any_other():
    assert properties("ExampleAgentRole")["ManagedPolicyArns"] == [{"Ref": "LogAccess"}]


def test_the_generated_signing_secret_is_base64_of_a_length_that_the_standard_allows():
    generated = properties("AgentSecret")["GenerateSecretString"]
    assert generated["ExcludePunctuation"]
    assert generated["PasswordLength"] in range(32, 85, 4)


def test_the_agents_arn_cannot_widen_the_grant():
    pattern = TEMPLATE["Parameters"]["AgentFunctionArn"]["AllowedPattern"]
    assert re.fullmatch(pattern, "arn:aws:lambda:eu-west-1:123456789012:function:my-agent:live")
    assert not re.fullmatch(pattern, "arn:aws:lambda:eu-west-1:123456789012:function:*")
