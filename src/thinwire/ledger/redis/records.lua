-- Adds the records in ARGV, or else trims the oldest. Each is five lines: 1 if it failed, its id,
-- its entry in BY_KEY, its other id, and its value.
local RECORDS, OTHER_IDS, BY_KEY, SERVED, FAILED = unpack(KEYS, 10)
local function parts_of(record)
  return string.match(record, '^(%d)\n([^\n]*)\n([^\n]*)\n([^\n]*)\n')
end

for i = 2, #ARGV do
  local failed, id, by_key, other_id = parts_of(ARGV[i])
  redis.call('HSET', RECORDS, id, ARGV[i])
  redis.call('ZADD', failed == '1' and FAILED or SERVED, 0, id)
  redis.call('ZADD', BY_KEY, 0, by_key)
  if other_id ~= '' then redis.call('HSET', OTHER_IDS, other_id, id) end
end
if args.keep_ms then  -- in case no gateway is left to trim them
  for i = 10, 14 do redis.call('PEXPIRE', KEYS[i], args.keep_ms) end
  return 0
end

local removed = 0
for _, ids in ipairs({SERVED, FAILED}) do
  local too_old = redis.call('ZLEXCOUNT', ids, '-', '[' .. args.oldest_id)
  local count = math.min(math.max(redis.call('ZCARD', ids) - args.most, too_old), args.limit)
  for _, id in ipairs(count > 0 and redis.call('ZRANGE', ids, 0, count - 1) or {}) do
    local _, _, by_key, other_id = parts_of(redis.call('HGET', RECORDS, id) or '')
    redis.call('ZREM', ids, id)
    redis.call('HDEL', RECORDS, id)
    if by_key then redis.call('ZREM', BY_KEY, by_key) end
    if other_id and redis.call('HGET', OTHER_IDS, other_id) == id then
      redis.call('HDEL', OTHER_IDS, other_id)
    end
    removed = removed + 1
  end
end
return removed
