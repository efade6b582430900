-- Deletes the listed items and their pages, except any that a write has given more time since they were listed.
local due, discard, waiting, now = KEYS[1], KEYS[2], KEYS[3], tonumber(ARGV[1])

for n = 2, #ARGV do
  local id, item, history = ARGV[n], KEYS[2 * n], KEYS[2 * n + 1]
  local at = redis.call('ZSCORE', discard, id)
  if at and tonumber(at) <= now then
    local entry = redis.call('HGET', item, 'waiting')
    if entry then
      redis.call('ZREM', waiting, entry)
    end
    redis.call('DEL', item, history)
    redis.call('ZREM', due, id)
    redis.call('ZREM', discard, id)
  end
end
