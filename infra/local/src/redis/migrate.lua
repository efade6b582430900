-- Marks the keys with this release's format, if they have none or an earlier one, and returns their format.
-- Format 2 only adds keys to format 1, whose release would leave them behind, and so must not start.
local key, format = KEYS[1], ARGV[1]

local found = redis.call('GET', key)
if not found or found == '1' then
  redis.call('SET', key, format)
  return format
end
return found
