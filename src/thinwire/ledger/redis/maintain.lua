-- Renews leases, forgets what need not be remembered, and gives the holds that are overdue,
-- each with the time at which it became so.
for _, id in ipairs(args.open_ids) do redis.call('ZADD', LEASES, 'XX', now + args.lease_s, id) end
for _, id in ipairs(args.confirmed) do redis.call('ZREM', SETTLED, id) end
redis.call('ZREMRANGEBYSCORE', SETTLED, '-inf', now)
for _, id in ipairs(redis.call('ZRANGEBYSCORE', LAPSED, '-inf', now)) do
  redis.call('ZREM', LAPSED, id)
  redis.call('HDEL', HOLDS, id)
end
local dead = redis.call('ZRANGEBYSCORE', LEASES, '-inf', now, 'LIMIT', 0, args.limit)
for i, id in ipairs(dead) do
  dead[i] = {redis.call('HGET', HOLDS, id), redis.call('ZSCORE', LEASES, id)}
end
return dead
