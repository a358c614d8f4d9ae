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

-- Adds `change` to the day and the month of each of the hold's scopes.
local function add_to_balances(hold, change)
  for _, period in pairs(periods(hold.started_s)) do
    for _, scope in ipairs(hold.scopes) do
      local balance = read_balance(period, scope)
      for name, amount in pairs(change) do balance[name] = balance[name] + amount end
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
