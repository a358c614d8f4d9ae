-- Changes an entry of the shelf KEYS[10], if it is as its writer last saw it. `false` is no entry.
local found = redis.call('HGET', KEYS[10], args.name)
if found ~= args.old then return found == args.new end
if args.new then
  redis.call('HSET', KEYS[10], args.name, args.new)
else
  redis.call('HDEL', KEYS[10], args.name)
end
write_notes(args.notes, #KEYS - #args.notes)
return true
