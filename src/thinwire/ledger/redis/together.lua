-- Several holds and settlements, in the order in which they came. Gives the answer to each.
-- ARGV[n + 1] goes with the nth of `args.steps`, whose own keys follow the first `keys` of KEYS.
local answers = {}
for n, step in ipairs(args.steps) do
  now = step.now_s or now
  answers[n] = (step.claims and reserve or settle)(step, ARGV[n + 1]) or 0
end
return answers
