-- Put before each script. Every key is declared, and all share a hash tag, for Redis Cluster.
local METERS, BUCKETS, HOLDS, LEASES, LAPSED, SETTLED = unpack(KEYS)
local args = cjson.decode(ARGV[1])
local now = args.now_s
if not now then
  local time = redis.call('TIME')
  now = time[1] + time[2] / 1e6
end

-- The UTC day and month of a time, such as 2026-12-25 and 2026-12. Years run from March here.
local function periods(time_s)
  local days = math.floor(time_s / 86400) + 719468
  local era, of_era = math.floor(days / 146097), days % 146097
  local leaps = math.floor(of_era / 1460) - math.floor(of_era / 36524) + math.floor(of_era / 146096)
  local year = math.floor((of_era - leaps) / 365)
  local of_year = of_era - (365 * year + math.floor(year / 4) - math.floor(year / 100))
  local index = math.floor((5 * of_year + 2) / 153)
  local day, month = of_year - math.floor((153 * index + 2) / 5) + 1, (index + 2) % 12 + 1
  local name = string.format('%d-%02d', year + era * 400 + (month <= 2 and 1 or 0), month)
  return {day = string.format('%s-%02d', name, day), month = name}
end

-- Tokens, nanodollars, held tokens and held nanodollars.
local function read_meter(period, scope)
  return cjson.decode(redis.call('HGET', METERS, period .. ' ' .. scope) or '[0,0,0,0]')
end

local function add_to_meters(hold, amounts)
  for _, period in pairs(periods(hold.started_s)) do
    for _, scope in ipairs({hold.key, '*'}) do
      local meter = read_meter(period, scope)
      for i = 1, 4 do meter[i] = meter[i] + amounts[i] end
      -- cjson would keep only 14 digits.
      local text = string.format('[%.0f,%.0f,%.0f,%.0f]', unpack(meter))
      redis.call('HSET', METERS, period .. ' ' .. scope, text)
    end
  end
end

-- A rate limit's level now, and how fast it drains.
local function read_bucket(scope, unit)
  local stored = redis.call('HGET', BUCKETS, unit .. ' ' .. scope)
  if not stored then return 0 end
  local level, updated_s, per_minute = unpack(cjson.decode(stored))
  return math.max(level - math.max(now - updated_s, 0) * per_minute / 60, 0), per_minute
end

local function write_bucket(scope, unit, level, per_minute)
  local text = string.format('[%.6f,%.6f,%.0f]', math.max(level, 0), now, per_minute)
  redis.call('HSET', BUCKETS, unit .. ' ' .. scope, text)
end
