#!/usr/bin/env bash
# Installs thinwire as users do, from a wheel and from a git URL, and uses it outside the checkout.
set -euo pipefail
root="$(cd "$(dirname "$0")/.." && pwd)"
unset "${!ANTHROPIC_@}"
work="$(mktemp -d)"
trap 'rm -rf "$work"' EXIT
cd "$work"

"$root/.venv/bin/pip" wheel --quiet --no-deps "$root"
wheel="$(echo "$work"/thinwire-*.whl)"
echo '{"model": "claude-opus-5", "max_tokens": 9, "messages": [{"role": "user", "content": "Hi"}],
  "tools": [{"name": "t", "input_schema": {"type": "object"}}]}' >request.json

for source in "file://$wheel" "git+file://localhost$root"; do
  rm -rf venv
  "$root/.venv/bin/python" -m venv venv
  install=(venv/bin/pip install --quiet --constraint "$root/constraints.txt")

  "${install[@]}" "thinwire @ $source"
  venv/bin/thinwire --help >/dev/null
  venv/bin/thinwire check request.json
  venv/bin/thinwire models list --offline | grep -c claude-opus-5
  echo 'version = 1' >reports.toml
  venv/bin/thinwire usage --config reports.toml >/dev/null
  venv/bin/thinwire keys list --config reports.toml >/dev/null
  venv/bin/python -c 'import thinwire; thinwire.Client(api_key="k"); thinwire.AsyncClient(api_key="k")'
  for command in serve simulate "keys add a" "migrate code ."; do
    { venv/bin/thinwire $command 2>&1 || true; } | grep -x 'error: this needs the .* extra: install .*'
  done
  { venv/bin/python -c 'import thinwire.integrations.langchain' 2>&1 || true; } | grep 'thinwire\[langchain]'

  "${install[@]}" "thinwire[all] @ $source"
  venv/bin/thinwire migrate code "$root/examples/cached_retrieval.py"
  venv/bin/python "$root/scripts/use_every_extra.py"
done
echo "Both installs work."
