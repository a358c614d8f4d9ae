-- Format 1 has keys of its own, which a replica that has not been upgraded still reads and writes.
--
-- In any month in which such a replica has taken a hold, the two formats are kept in step. Before
-- a balance is used, whatever format 1 has added to it is carried over. After it is changed, it is
-- copied back. So replicas of both kinds enforce the same budgets on the same spend, and nothing
-- has to be stopped for an upgrade. Any other month costs one look-up.

local shared_months = {}
local function is_shared(period)
  local month = string.sub(period, 1, 7)
  if shared_months[month] == nil then
    shared_months[month] = redis.call('HEXISTS', METERS_1, month .. ' *') == 1
  end
  return shared_months[month]
end

local POSITIONS_1 = {'tokens', 'nanousd', 'held_tokens', 'held_nanousd'}

-- Adds what format 1 has booked since the last copy back. True if the two now differ in any way.
-- That copy is kept in format 1's own hash, so that if the hash is deleted, the copy goes with it
-- and the loss is not taken for a refund.
local function carry_over_balance(field, balance)
  local stored = redis.call('HMGET', METERS_1, field, 'copied ' .. field)
  local theirs = cjson.decode(stored[1] or '[0,0,0,0]')
  local copied = cjson.decode(stored[2] or '[0,0,0,0]')
  local differs = false
  for position, name in ipairs(POSITIONS_1) do
    differs = differs or theirs[position] ~= copied[position] or balance[name] ~= copied[position]
    balance[name] = balance[name] + (theirs[position] - copied[position])
  end
  return differs
end

local function copy_back_balance(field, balance)
  local text = string.format('[%.0f,%.0f,%.0f,%.0f]',
    balance.tokens, balance.nanousd, balance.held_tokens, balance.held_nanousd)
  redis.call('HSET', METERS_1, field, text, 'copied ' .. field, text)
end

-- What format 1 has added to a rate's level since the last copy back, and its rate if it has one.
local function carry_over_bucket(field)
  local stored = redis.call('HMGET', BUCKETS_1, field, 'copied ' .. field)
  if not stored[1] then return 0 end
  local theirs, copied = cjson.decode(stored[1]), cjson.decode(stored[2] or '[0,0,0]')
  return level_now(unpack(theirs)) - level_now(unpack(copied)), theirs[3]
end

-- A bucket knows no months, so one that format 1 has ever used is always kept in step.
local function copy_back_bucket(field, level, per_minute)
  if is_shared(periods(now).month) or redis.call('HEXISTS', BUCKETS_1, field) == 1 then
    local text = string.format('[%.6f,%.6f,%.0f]', level, now, per_minute)
    redis.call('HSET', BUCKETS_1, field, text, 'copied ' .. field, text)
  end
end
