// Read the state, reduce, write it back on condition, then run the effects.

import { setTimeout as sleep } from "node:timers/promises";
import { DynamoDBClient, GetItemCommand, PutItemCommand } from "@aws-sdk/client-dynamodb";
import { EventBridgeClient, PutEventsCommand } from "@aws-sdk/client-eventbridge";
import { SQSClient, SendMessageCommand } from "@aws-sdk/client-sqs";
import { initialState, reduce } from "./reduce.js";

const { LULL_TABLE: TableName, LULL_QUEUE_URL: QueueUrl, LULL_BUS: EventBusName } = process.env;
const ATTEMPTS = 40;

const dynamodb = new DynamoDBClient();
const sqs = new SQSClient();
const bus = new EventBridgeClient();

export async function load(conversationId) {
  const Key = { id: { S: conversationId } };
  const { Item } = await dynamodb.send(new GetItemCommand({ TableName, Key, ConsistentRead: true }));
  return { Item, state: Item ? JSON.parse(Item.state.S) : initialState(conversationId) };
}

/** Gives the parts that are now the caller's to send. What `load` gave, as `known`, saves a read. */
export async function apply(conversationId, event, known) {
  const [effects, parts = []] = await commit(conversationId, event, known);
  await Promise.all(effects.map(run));
  return parts;
}

async function commit(conversationId, event, known) {
  const id = { S: conversationId };
  for (let attempt = 1; ; attempt++) {
    const { Item, state } = (attempt === 1 && known) || (await load(conversationId));
    const [next, ...result] = reduce(state, event);
    if (next === state) return result;

    const v = { N: String(Number(Item?.v.N ?? 0) + 1) };
    const condition = Item
      ? { ConditionExpression: "v = :v", ExpressionAttributeValues: { ":v": Item.v } }
      : { ConditionExpression: "attribute_not_exists(id)" };
    try {
      const item = { id, v, state: { S: JSON.stringify(next) } };
      await dynamodb.send(new PutItemCommand({ TableName, Item: item, ...condition }));
      return result;
    } catch (error) {
      if (error.name !== "ConditionalCheckFailedException" || attempt === ATTEMPTS) throw error;
      await sleep(Math.random() * Math.min(10 * 2 ** attempt, 500));
    }
  }
}

async function run(effect) {
  if (effect.type === "schedule") {
    const DelaySeconds = Math.max(0, Math.ceil((effect.at - Date.now()) / 1000));
    await sqs.send(new SendMessageCommand({ QueueUrl, MessageBody: effect.conversationId, DelaySeconds }));
    return;
  }
  const entry = { EventBusName, Source: "lull", DetailType: effect.type, Detail: JSON.stringify(effect) };
  const { FailedEntryCount } = await bus.send(new PutEventsCommand({ Entries: [entry] }));
  if (FailedEntryCount) throw new Error("the event was not published");
}
