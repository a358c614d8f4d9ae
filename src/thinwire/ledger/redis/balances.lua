-- Gives each scope's balance in one period, as JSON.
local found = {}
for i, scope in ipairs(args.scopes) do
  read_balance(args.period, scope)  -- which brings it up to date with format 1
  found[i] = redis.call('HGET', BALANCES, args.period .. ' ' .. scope) or '{}'
end
return found
