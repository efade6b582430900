-- Replaces an item and its index entries, if it has the expected stamp. Otherwise returns what is there.
-- Stamps are compared as text, since Lua's numbers would round them.
local item, due, discard, waiting = unpack(KEYS)
local id, expected_version, expected_token, version, token, body, due_at, discard_at, entry = unpack(ARGV)

local stored = redis.call('HMGET', item, 'version', 'token', 'waiting')
if (stored[1] or '') ~= expected_version or (stored[2] or '') ~= expected_token then
  return redis.call('HMGET', item, 'version', 'token', 'body')
end

local function list(index, at)
  if at == '' then
    redis.call('ZREM', index, id)
  else
    redis.call('ZADD', index, at, id)
  end
end

-- A full Redis refuses only a script's first write, so this one goes first: all land, or none.
redis.call('HSET', item, 'version', version, 'token', token, 'body', body)
list(due, due_at)
list(discard, discard_at)

if stored[3] then
  redis.call('ZREM', waiting, stored[3])
  redis.call('HDEL', item, 'waiting')
end
if entry ~= '' then
  redis.call('ZADD', waiting, 0, entry)
  redis.call('HSET', item, 'waiting', entry)
end
