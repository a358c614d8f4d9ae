-- Gives the hold's time and, only if it does not fit, what is used, held and raised under each
-- claim. `untimed` is the hold, as a JSON object with no `started_s`: that is now, unless `args` has it.
local function reserve(args, untimed)
  local time = string.format('%.3f', args.started_s or math.floor(now * 1000) / 1000)
  local stored = '{"started_s":' .. time .. ',' .. string.sub(untimed, 2)
  local hold = cjson.decode(stored)

  -- A call whose answer was lost is made again, and must not find its own hold in the way. One that
  -- timed out can still arrive, even after its gateway has given the hold up.
  local known = redis.call('HGET', HOLDS, hold.id)
  if known then return {string.format('%.3f', cjson.decode(known).started_s)} end
  if redis.call('ZSCORE', SETTLED, hold.id) then return {time} end

  local this = periods(now)
  local readings, levels, fits = {}, {}, true
  for i, claim in ipairs(args.claims) do
    local used, held, raised = 0, 0, 0
    if claim.period == 'minute' then
      levels[i] = read_bucket(claim.scope, claim.counter)
      used = math.ceil(levels[i])
    else
      local period = this[claim.period]
      local balance = read_balance(period, claim.scope)
      used, held = balance[claim.counter], balance['held_' .. claim.counter]
      if claim.counter == 'nanousd' and used + held + claim.need > claim.limit then
        raised = tonumber(redis.call('HGET', RAISES, period .. ' ' .. claim.scope) or 0)
      end
    end
    readings[i] = {used, held, raised}
    fits = fits and used + held + claim.need <= claim.limit + raised
  end
  if not fits then return {time, readings} end

  redis.call('HSET', HOLDS, hold.id, stored)
  redis.call('ZADD', LEASES, now + args.lease_s, hold.id)
  add_to_balances(hold, 0, 0, 1)
  for i, level in pairs(levels) do
    local claim = args.claims[i]
    write_bucket(claim.scope, claim.counter, level + claim.take, claim.limit)
  end
  return {time}
end
