-- Adds a page, in place of any other with its number.
local history, item, discard = unpack(KEYS)
local id, number, page, discard_at = unpack(ARGV)

-- A full Redis refuses only a script's first write, so this one goes first.
redis.call('ZADD', history, number, page)
for _, other in ipairs(redis.call('ZRANGEBYSCORE', history, number, number)) do
  if other ~= page then
    redis.call('ZREM', history, other)
  end
end

-- Pages go when their item does. With no item, they need a time of their own.
if redis.call('EXISTS', item) == 0 and tonumber(redis.call('ZSCORE', discard, id) or -1) < tonumber(discard_at) then
  redis.call('ZADD', discard, discard_at, id)
end
