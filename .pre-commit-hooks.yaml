- id: thinwire-check
  name: thinwire check
  description: Find what the Messages API would refuse in request and tool files.
  entry: thinwire check
  language: python
  files: '(^|[/._-])(requests?|tools)([/._-].*)?\.jsonl?$'
