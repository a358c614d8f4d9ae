-- Gives the time and, only if the hold does not fit, what is used and held under each claim.
local hold, this = args.hold, periods(now)
local readings, levels, fits = {}, {}, true
for i, claim in ipairs(args.claims) do
  local scope, unit, period, limit, need = unpack(claim)
  local used, held = 0, 0
  if period == 'minute' then
    levels[i] = read_bucket(scope, unit)
    used = math.ceil(levels[i])
  else
    local meter, at = read_meter(this[period], scope), unit == 'usd' and 2 or 1
    used, held = meter[at], meter[at + 2]
  end
  readings[i] = {used, held}
  fits = fits and used + held + need <= limit
end
local time = string.format('%.3f', math.floor(now * 1000) / 1000)
if not fits then return {time, readings} end

-- A call that timed out can still arrive, even after its gateway has given the hold up.
hold.started_s = tonumber(time)
if not redis.call('ZSCORE', SETTLED, hold.id)
    and redis.call('HSETNX', HOLDS, hold.id, time .. ' ' .. ARGV[2]) == 1 then
  redis.call('ZADD', LEASES, now + args.lease_s, hold.id)
  add_to_meters(hold, {0, 0, hold.tokens, hold.nanousd})
  for i, level in pairs(levels) do
    local scope, unit, _, limit, _, take = unpack(args.claims[i])
    write_bucket(scope, unit, level + take, limit)
  end
end
return {time}
