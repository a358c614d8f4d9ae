-- KEYS[7] and KEYS[8] are the usage of the hold's day and hour.
local hold = args.hold
local stored, due_s = redis.call('HGET', HOLDS, hold.id), redis.call('ZSCORE', LEASES, hold.id)
if redis.call('ZSCORE', SETTLED, hold.id) then return end
if args.is_lapse and not (due_s and tonumber(due_s) <= now) then return end
if stored then hold.started_s = tonumber(string.match(stored, '%S+')) end

local function book(model, spend, sign, frees)
  local tokens = spend[2] + spend[3] + spend[4] + spend[5]
  add_to_meters(hold, {sign * tokens, sign * spend[6], -frees * hold.tokens, -frees * hold.nanousd})
  for column, amount in ipairs(spend) do
    if amount ~= 0 then
      local text = string.format('%.0f', sign * amount)
      redis.call('HINCRBY', KEYS[7], column .. '\t' .. hold.key .. '\t' .. model, text)
      redis.call('HINCRBY', KEYS[8], column .. '\t*\t*', text)
    end
  end
end

if redis.call('ZREM', LAPSED, hold.id) == 1 then book(hold.model, args.lapse, -1, 0) end
book(args.model, args.spend, 1, redis.call('ZREM', LEASES, hold.id))
for _, rate in ipairs(stored and args.rates or {}) do
  local level, per_minute = read_bucket(rate[1], rate[2])
  if per_minute then write_bucket(rate[1], rate[2], level + rate[3], per_minute) end
end
redis.call('ZADD', args.is_lapse and LAPSED or SETTLED, now + args.remember_s, hold.id)
if not args.is_lapse then redis.call('HDEL', HOLDS, hold.id) end
