-- Every key is declared, and all share a hash tag, as Redis Cluster requires.
local HOLDS, LEASES, LAPSED, SETTLED, BALANCES, BUCKETS, RAISES, METERS_1, BUCKETS_1 =
  unpack(KEYS, 1, 9)  -- there may be more than `unpack` takes
local args = cjson.decode(ARGV[1])
local now = args.now_s
if not now then
  local time = redis.call('TIME')
  now = time[1] + time[2] / 1e6
end

-- The UTC day and month of a time, such as 2026-12-25 and 2026-12.
-- Redis's Lua has no calendar. This one counts years from March, which puts leap days last.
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

-- What is left of a rate's level, which has been draining since it was written.
local function level_now(level, updated_s, per_minute)
  return math.max(level - math.max(now - updated_s, 0) * per_minute / 60, 0)
end
