-- Gives the time and, only if the hold does not fit, what is used and held under each claim.
-- ARGV[2] is the hold, as a JSON object with no `started_s`.
local this = periods(now)
local readings, levels, fits = {}, {}, true
for i, claim in ipairs(args.claims) do
  local used, held = 0, 0
  if claim.period == 'minute' then
    levels[i] = read_bucket(claim.scope, claim.counter)
    used = math.ceil(levels[i])
  else
    local balance = read_balance(this[claim.period], claim.scope)
    used, held = balance[claim.counter], balance['held_' .. claim.counter]
  end
  readings[i] = {used, held}
  fits = fits and used + held + claim.need <= claim.limit
end
local time = string.format('%.3f', math.floor(now * 1000) / 1000)
if not fits then return {time, readings} end

local stored = '{"started_s":' .. time .. ',' .. string.sub(ARGV[2], 2)
local hold = cjson.decode(stored)
-- A call that timed out can still arrive, even after its gateway has given the hold up.
if not redis.call('ZSCORE', SETTLED, hold.id)
    and redis.call('HSETNX', HOLDS, hold.id, stored) == 1 then
  redis.call('ZADD', LEASES, now + args.lease_s, hold.id)
  add_to_balances(hold, {held_tokens = hold.tokens, held_nanousd = hold.nanousd})
  for i, level in pairs(levels) do
    local claim = args.claims[i]
    write_bucket(claim.scope, claim.counter, level + claim.take, claim.limit)
  end
end
return {time}
