// As much of DynamoDB as both sides use, with its rules for billing.

import assert from "node:assert/strict";
import { isDeepStrictEqual } from "node:util";

export class Table {
  #items = new Map();
  /** The second table: the pages of history under each id, oldest first. */
  #pages = new Map();
  #usage;

  constructor(usage) {
    this.#usage = usage;
  }

  get({ Key, ConsistentRead }) {
    assert(ConsistentRead);
    const Item = this.#items.get(Key.id.S);
    this.#usage.readUnits += Math.max(1, Math.ceil(size(Item) / 4096));
    return { Item };
  }

  /** A write is billed by the larger of the two items, even if its condition fails. */
  put(request) {
    this.#usage.writes += 1;
    if (request.TableName === "history") return this.#putPage(request.Item);
    const old = this.#items.get(request.Item.id.S);
    this.#usage.writeUnits += Math.ceil(Math.max(size(old), size(request.Item)) / 1024);
    if (!holds(request, old)) {
      const Item = request.ReturnValuesOnConditionCheckFailure === "ALL_OLD" ? old : undefined;
      return { __type: "com.amazonaws.dynamodb.v20120810#ConditionalCheckFailedException", Item };
    }
    this.#items.set(request.Item.id.S, request.Item);
    return {};
  }

  #putPage(page) {
    const others = (this.#pages.get(page.id.S) ?? []).filter(({ n }) => n.N !== page.n.N);
    this.#pages.set(page.id.S, [...others, page]);
    this.#usage.historyCalls += 1;
    this.#usage.writeUnits += Math.ceil(size(page) / 1024);
    return {};
  }

  /** The newest pages of a history. A query is billed by the size of all that it reads. */
  query({ ExpressionAttributeValues: values, Limit, ScanIndexForward, ConsistentRead }) {
    assert(ConsistentRead && ScanIndexForward === false);
    const below = (this.#pages.get(values[":id"].S) ?? []).filter(({ n }) => +n.N < +values[":below"].N);
    const Items = below.reverse().slice(0, Limit);
    this.#usage.historyCalls += 1;
    this.#usage.readUnits += Math.max(1, Math.ceil(Items.reduce((sum, page) => sum + size(page), 0) / 4096));
    return { Items };
  }

  /** Starts from another table's conversations. */
  adopt(table) {
    this.#items = new Map(table.#items);
  }

  /** Gives conversation `to` the past that `from`, whose id is as long, has in another table. */
  copy(table, from, to) {
    assert.equal(from.length, to.length);
    const rename = (type, value) => {
      if (type === "S") return value.replaceAll(from, to);
      return type === "B" ? btoa(atob(value).replaceAll(from, to)) : value;
    };
    this.#items.set(to, JSON.parse(JSON.stringify(table.#items.get(from)), rename));
  }
}

function size(item = {}) {
  const bytes = ({ S, B, N }) => {
    if (N !== undefined) return 1 + Math.ceil(N.length / 2);
    return B === undefined ? Buffer.byteLength(S) : Buffer.byteLength(B, "base64");
  };
  return Object.entries(item).reduce((sum, [name, value]) => sum + name.length + bytes(value), 0);
}

function holds({ ConditionExpression, ExpressionAttributeValues }, old) {
  if (ConditionExpression === "attribute_not_exists(id)") return !old;
  return ConditionExpression.split(" AND ").every((clause) => {
    const [, name, placeholder] = clause.match(/^(\w+) = (:\w+)$/);
    return isDeepStrictEqual(old?.[name], ExpressionAttributeValues[placeholder]);
  });
}
