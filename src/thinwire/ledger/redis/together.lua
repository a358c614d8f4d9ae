-- Several holds and settlements, in the order in which they came. Gives the answer to each.
-- ARGV[n + 1] and `args.keys_before[n]` go with the nth of `args.steps`.
local answers = {}
for n, step in ipairs(args.steps) do
  now = step.now_s or now
  answers[n] = (step.claims and reserve or settle)(step, ARGV[n + 1], args.keys_before[n]) or 0
end
return answers
