-- JSON is written with string.format, since cjson would keep only 14 digits of a number.

local function write_balance(period, scope, balance)
  local field = period .. ' ' .. scope
  redis.call('HSET', BALANCES, field, string.format(
    '{"tokens":%.0f,"nanousd":%.0f,"held_tokens":%.0f,"held_nanousd":%.0f}',
    balance.tokens, balance.nanousd, balance.held_tokens, balance.held_nanousd))
  if is_shared(period) then copy_back_balance(field, balance) end
end

local function read_balance(period, scope)
  local field = period .. ' ' .. scope
  local stored = redis.call('HGET', BALANCES, field)
  local balance = stored and cjson.decode(stored)
    or {tokens = 0, nanousd = 0, held_tokens = 0, held_nanousd = 0}
  if is_shared(period) and carry_over_balance(field, balance) then
    write_balance(period, scope, balance)
  end
  return balance
end

-- Adds spend to the day and the month of each of the hold's scopes. `holds` is 1 to take the
-- hold, -1 to free it, and 0 to leave it.
local function add_to_balances(hold, tokens, nanousd, holds)
  for _, period in pairs(periods(hold.started_s)) do
    for _, scope in ipairs(hold.scopes) do
      local balance, held = read_balance(period, scope), hold.lighter and hold.lighter[scope] or hold
      balance.tokens, balance.nanousd = balance.tokens + tokens, balance.nanousd + nanousd
      balance.held_tokens = balance.held_tokens + holds * held.tokens
      balance.held_nanousd = balance.held_nanousd + holds * held.nanousd
      write_balance(period, scope, balance)
    end
  end
end

-- A rate's level now and, if it has ever been used, how much of it drains in a minute.
local function read_bucket(scope, unit)
  local field = unit .. ' ' .. scope
  local stored = redis.call('HGET', BUCKETS, field)
  local added, old_per_minute = carry_over_bucket(field)
  if not stored then return math.max(added, 0), old_per_minute end
  local bucket = cjson.decode(stored)
  local level = level_now(bucket.level, bucket.updated_s, bucket.per_minute)
  return math.max(level + added, 0), bucket.per_minute
end

local function write_bucket(scope, unit, level, per_minute)
  local field, level = unit .. ' ' .. scope, math.max(level, 0)
  redis.call('HSET', BUCKETS, field,
    string.format('{"level":%.6f,"updated_s":%.6f,"per_minute":%.0f}', level, now, per_minute))
  copy_back_bucket(field, level, per_minute)
end

-- The notes' keys follow the first `before` of KEYS.
local function write_notes(notes, before)
  for i, note in ipairs(notes) do
    redis.call('SET', KEYS[before + i], note.value, 'PX', note.ms)
  end
end
