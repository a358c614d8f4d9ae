-- Changes the board KEYS[10]. ARGV has a name and a value for each entry, after the arguments.
for i = 2, #ARGV, 2 do
  if ARGV[i + 1] == '' then
    redis.call('HDEL', KEYS[10], ARGV[i])
  else
    redis.call('HSET', KEYS[10], ARGV[i], ARGV[i + 1])
  end
end
redis.call('PEXPIRE', KEYS[10], args.keep_ms)
